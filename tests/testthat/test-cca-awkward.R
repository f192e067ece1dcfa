test_that("units and offsets of x change no prediction", {
  # Multiples of 2^-20 survive an offset of 1e8 exactly.
  views <- lapply(linked_views(), function(x) round(x * 2^20) / 2^20)
  project <- function(change, ...) {
    changed <- lapply(views, change)
    predict(withr::with_seed(1, gp_cca_fit(changed, 2, ...)), changed, sd = TRUE)
  }
  for (count in list(NULL, 15)) {
    expected <- project(identity, n_inducing = count)
    for (by in list(c(1e-6, 0), c(1e6, 0), c(1, 1e4), c(1, 1e8))) {
      change <- function(x) x * by[[1]] + by[[2]]
      expect_equal(project(change, n_inducing = count), expected, tolerance = 1e-6)
    }
  }
  expect_equal(
    project(function(x) x + 1e8, kernel = linear_kernel()),
    project(identity, kernel = linear_kernel()),
    tolerance = 1e-6
  )
  expect_equal(project(function(x) x * 1e6^(ncol(x) - 2)), project(identity), tolerance = 1e-6)
})

test_that("the default grids follow the units of x", {
  views <- linked_views(40)
  for (kernels in list(NULL, linear_kernel())) {
    expected <- fitted(gp_cca_cv(views, kernels = kernels, cv = 2))
    for (unit in c(1e-6, 1e6)) {
      expect_equal(
        fitted(gp_cca_cv(lapply(views, `*`, unit), kernels = kernels, cv = 2)), expected,
        tolerance = 1e-6
      )
    }
  }
})

test_that("columns on scales from 1e-4 to 1e4 give the formula", {
  views <- lapply(linked_views(80, c(a = 3, b = 3)), function(x) sweep(x, 2, c(1e-4, 1, 1e4), "*"))
  x <- scale(do.call(cbind, views))
  within <- cor(x) * (diag(2) %x% matrix(1, 3, 3))
  for (alpha in c(1e-9, 0.01)) {
    penalty <- diag(alpha / 2 / attr(x, "scaled:scale")^2)
    root <- solve(chol(3 * within - cor(x) + penalty))
    expected <- 3 - 1 / eigen(t(root) %*% within %*% root)$values[1:2]
    for (path in c("dense", "iterative")) {
      fit <- with_cca_path(path, gp_cca_fit(views, 2, kernel = linear_kernel(), alpha = alpha))
      expect_equal(unname(fit$eigenvalues), expected, tolerance = 1e-9)
    }
  }
})

test_that("more columns than rows with alpha = 1e-10 give the weights of least norm", {
  views <- linked_views(15, c(a = 30, b = 40))
  fit <- gp_cca_fit(views, kernel = linear_kernel(), alpha = 1e-10)
  expect_equal(unname(fit$correlation), 1)
  inverses <- lapply(views, function(x) {
    s <- svd(less_means(x), 14, 14)
    s$v %*% (t(s$u) / s$d[1:14])
  })
  cheapest <- eigen(crossprod(do.call(rbind, inverses)))$vectors[, 14] * sqrt(2 * 14)
  expect_same_scores(coef(fit, "primal"), lapply(inverses, `%*%`, cheapest), tolerance = 1e-4)
})

test_that("constant, zero and duplicated columns and duplicated rows give the formula", {
  views <- view_rows(linked_views(50), c(1:50, 1:20))
  views$a <- cbind(views$a, 7, 0, views$a[, 1])
  for (path in c("dual", "iterative", "dense")) {
    expect_plain_cca(
      with_cca_path(path, gp_cca_fit(views, 2, kernel = rbf_kernel(2))), views, plain_rbf(2)
    )
  }
  linear <- gp_cca_fit(views, 2, kernel = linear_kernel())
  expect_plain_cca(linear, views, tcrossprod)
  expect_identical(is.na(linear$loadings$a[, 1]), c(FALSE, FALSE, TRUE, TRUE, FALSE))
  expect_true(all(is.finite(unlist(predict(gp_cca_fit(views, 2), views, sd = TRUE)))))
  unpenalised <- gp_cca_fit(lapply(views, `*`, 1e6), 2, kernel = linear_kernel(), alpha = 1e-10)
  expect_equal(unname(unpenalised$correlation), cancor(views$a, views$b)$cor)
})

test_that("inducing points never repeat a row", {
  views <- view_rows(linked_views(8), rep(1:8, 6))
  fit <- withr::with_seed(1, gp_cca_fit(views, 2, n_inducing = 20))
  expect_setequal((fit$inducing$a - 1) %% 8, 0:7)
  expect_length(fit$inducing$a, 8)
})

test_that("identity and block kernels, whose eigenvalues are all equal, give the formula", {
  for (size in c(1, 4)) {
    gram <- diag(48 / size) %x% matrix(1, size, size)
    groups <- rep(seq_len(48 / size), each = size)
    expected <- rep(2 - 0.01 * 47 / 2 / size, 3)
    fit <- gp_cca_fit(list(gram, gram), 3, kernel = precomputed_kernel())
    expect_equal(unname(fit$eigenvalues), expected)
    for (path in c("dual", "iterative")) {
      fit <- with_cca_path(path, gp_cca_fit(list(groups, -groups), 3, kernel = rbf_kernel(0.1)))
      expect_equal(unname(cov(fitted(fit)$view1)), diag(expected))
    }
  }
})

test_that("one column, a binary view and two rows drop no dimension", {
  views <- linked_views(40, c(a = 1, b = 1))
  expect_plain_cca(gp_cca_fit(lapply(views, drop), kernel = rbf_kernel(1)), views, plain_rbf(1))
  expect_plain_cca(gp_cca_fit(views, kernel = linear_kernel()), views, tcrossprod)
  three <- c(linked_views(40), list(c = (views$a > 0) + 0))
  for (path in c("dual", "dense")) {
    expect_plain_cca(
      with_cca_path(path, gp_cca_fit(three, 2, kernel = rbf_kernel(1))), three, plain_rbf(1)
    )
  }
  two <- list(a = cbind(c(0, 1)), b = cbind(c(5, 3), c(1, 2)))
  fit <- gp_cca_fit(two, kernel = rbf_kernel(1))
  expect_plain_cca(fit, two, plain_rbf(1))
  expect_identical(dim(fit$loadings$a), c(1L, 1L))
})

test_that("an indefinite kernel loses its negative eigenvalues, with one warning", {
  views <- linked_views(40)
  sigmoid <- function(a, b) tanh(2 * tcrossprod(a, b) + 1)
  warned <- cca_warnings(fit <- gp_cca_fit(views, 2, kernel = sigmoid_kernel(2)))
  expect_identical(warned, "indefinite")
  expect_plain_cca(fit, views, sigmoid)
  spectrum <- eigen(plain_basis(views$a, sigmoid)$metric, symmetric = TRUE)
  negative <- spectrum$vectors[, spectrum$values < -1e-6]
  expect_lt(max(abs(crossprod(negative, coef(fit)$a))), 1e-7)
  expect_true(all(unlist(predict(fit, views, sd = TRUE)$sd) >= 0))
  expect_identical(
    cca_warnings(gp_cca_cv(views, kernels = sigmoid_kernel(2), cv = 3)), "indefinite"
  )
})

test_that("a kernel rounded to single precision is not called indefinite", {
  views <- linked_views()
  grams <- Map(plain_rbf(2), views, views)
  expect_silent(fit <- gp_cca_fit(lapply(grams, signif, 7), kernel = precomputed_kernel()))
  expect_equal(fit$objective, gp_cca_fit(views, kernel = rbf_kernel(2))$objective, tolerance = 1e-5)
})

test_that("every container gives what the double matrix gives, and is left unchanged", {
  for (package in c("tibble", "data.table", "Matrix")) skip_if_not_installed(package)
  views <- lapply(linked_views(30, c(a = 4, b = 3)), function(x) {
    array(as.double(x > 0.3), dim(x), list(NULL, letters[seq_len(ncol(x))]))
  })
  run <- function(x, ...) predict(withr::with_seed(1, gp_cca_fit(x, ...)), x, sd = TRUE)
  forms <- list(
    identity, function(x) x > 0, function(x) (x > 0) + 0L, as.data.frame, tibble::as_tibble,
    data.table::as.data.table, function(x) Matrix::Matrix(x, sparse = TRUE), stats::ts
  )
  for (form in forms) {
    given <- lapply(views, form)
    copy <- unserialize(serialize(given, NULL))
    expect_equal(run(given, n_inducing = 5), run(views, n_inducing = 5))
    expect_equal(run(given, kernel = linear_kernel()), run(views, kernel = linear_kernel()))
    expect_equal(given, copy, tolerance = 0)
  }
})

test_that("values per view are matched by name", {
  views <- linked_views()
  fit <- function(...) withr::with_seed(1, gp_cca_fit(views, ...))
  expect_identical(
    fit(
      alpha = c(b = 0.1, a = 0.02), kernel = list(b = linear_kernel(), a = rbf_kernel()),
      n_inducing = c(b = 9, a = 20)
    ),
    fit(alpha = c(0.02, 0.1), kernel = list(rbf_kernel(), linear_kernel()), n_inducing = c(20, 9))
  )
})

test_that("newdata is matched by name, whatever its shape", {
  views <- list(sepal = iris[1:2], petal = iris[3:4])
  fit <- gp_cca_fit(view_rows(views, seq(1, 150, 3)), 2)
  expected <- predict(fit, views, sd = TRUE)
  expect_equal(predict(fit, list(petal = iris[5:1], other = 1, sepal = iris), sd = TRUE), expected)
  expect_equal(predict(fit, unname(views)), expected$mean)
  one <- predict(fit, list(petal = unlist(iris[7, 4:3])), sd = TRUE)
  expect_equal(one, lapply(expected, function(part) view_rows(part["petal"], 7)))
  none <- predict(fit, list(sepal = iris[0, ], petal = iris[1:3, ]), sd = TRUE)
  expect_identical(lapply(none$sd, dim), list(sepal = c(0L, 2L), petal = c(3L, 2L)))
})

test_that("NA in newdata gives NA for that row alone", {
  views <- linked_views(30)
  incomplete <- views
  incomplete$a[c(1, 35)] <- c(NA, Inf)
  for (kernel in list(rbf_kernel(), linear_kernel(), plain_rbf(1))) {
    fit <- gp_cca_fit(views, 2, kernel = kernel)
    expected <- predict(fit, views, sd = TRUE)
    expected$mean$a[c(1, 5), ] <- expected$sd$a[c(1, 5), ] <- NA
    expect_equal(predict(fit, incomplete, sd = TRUE), expected)
    expect_equal(model_score(fit, incomplete), model_score(fit, view_rows(views, -c(1, 5))))
  }
})

test_that("names with spaces, accents and braces are kept", {
  views <- linked_views(20, c(2, 2))
  names(views) <- c("my {view}", "caf\u00e9 au lait")
  rows <- paste("{row}", 1:20)
  colnames(views[[1]]) <- c("{x}", "na\u00efve %s")
  rownames(views[[2]]) <- rows
  fit <- withr::with_seed(1, gp_cca_fit(views, n_inducing = c(5, 20)))
  expect_identical(lapply(fitted(fit), rownames), stats::setNames(list(rows, rows), names(views)))
  expect_identical(rownames(coef(fit)[[1]]), rows[fit$inducing[[1]]])
  expect_identical(rownames(predict(fit, views[2])[[1]]), rows)
  expect_identical(tidy(fit)$term, c(colnames(views[[1]]), "x1", "x2"))
  expect_output(print(summary(fit)), "my {view}", fixed = TRUE)
  expect_error(coef(fit, "primal"), "my {view}", fixed = TRUE)
  views[[1]][] <- 1
  expect_error(gp_cca_fit(views), "x$my {view}", fixed = TRUE)
})
