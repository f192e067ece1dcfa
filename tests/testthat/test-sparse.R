skip_if_not_installed("Matrix")

as_sparse <- function(x) methods::as(methods::as(x, "CsparseMatrix"), "generalMatrix")

# Mostly zeros, with an empty row, an empty column, a repeated row and some full columns.
draw_sparse <- function(n, p, full = 0, share = 0.06) {
  x <- matrix((rnorm(n * p) + 1) * (runif(n * p) < share), n)
  x[, sample(p, full)] <- rnorm(n * full) + 3
  x[, 2] <- 0
  x[3, ] <- 0
  x[8, ] <- x[7, ]
  with_names(x, NULL, paste0("f", seq_len(p)))
}

sparse_data <- function(n, p, full = 0, seed = 1) {
  set.seed(seed)
  x <- draw_sparse(n + 10, p, full)
  y <- x %*% matrix(rnorm(2 * p), p) + rnorm(2 * (n + 10))
  new <- n + 1:10
  list(x = x[-new, ], y = y[-new, ], new = x[new, ], new_y = y[new, ])
}

expect_sparse_matches <- function(name, d, ...) {
  expect_form_matches(name, list(x = as_sparse(d$x), new = as_sparse(d$new)), d, d, ...)
}

for (name in c(estimator_names, "ridge_reml")) {
  test_that(paste(name, "gives on a sparse matrix what it gives on the dense one"), {
    for (seed in 1:6) {
      set.seed(seed + 10 * nchar(name))
      n <- pick(60, 110)
      x <- draw_sparse(n + 12, if (seed %% 2 == 0) 20 else 150, pick(0, 1, 4))
      path <- if (seed == 6) list(form_shortcuts = FALSE) else list()
      fit <- with_path(path, expect_random_case_matches(name, as_sparse(x), x, n))
      expect_s3_class(fit[["x"]][[1]], "manyridge_sparse")
      if (seed == 6) expect_routes(fit, absent = "form_shortcuts")
    }
  })
}

test_that("the primal and the dual multiply the entries, whatever rows the splits take", {
  splits <- list(
    list(train = c(1:70, 1:30), test = 80:120), list(train = seq(1, 120, 2), test = c(2, 60, 118))
  )
  buffered <- lapply(3 * 1:40, function(k) list(train = setdiff(1:120, k + -3:1), test = k - 0:2))
  for (p in c(30, 200)) {
    d <- sparse_data(120, p, full = 2)
    for (cv in list(splits, buffered, sample(rep(1:4, 30)), "loo")) {
      expect_routes(expect_sparse_matches("ridge_cv", d, cv = cv), "form_shortcuts")
    }
  }
})

test_that("held-out rows are predicted from the entries, in several passes if memory is short", {
  d <- sparse_data(400, 40, full = 1)
  options <- list(
    weights = runif(400), covariates = data.frame(site = factor(rep_len(1:30, 400))),
    new_covariates = data.frame(site = factor(1:10)), control = ridge_control(memory = 1e5)
  )
  fit <- rlang::exec(expect_sparse_matches, "ridge_cv", d, cv = "loo", !!!options)
  expect_routes(fit, c("form_shortcuts", "leave_out", "levels"))
  for (tridiagonal in c(TRUE, FALSE)) {
    with_path(
      list(tridiagonal = tridiagonal),
      rlang::exec(expect_sparse_matches, "ridge_cv", d, metric = "correlation", !!!options)
    )
  }
})

test_that("products hold across panels of rows, of columns and of targets", {
  set.seed(1)
  tall <- draw_sparse(9000, 12, full = 2)
  y <- matrix(rnorm(9000 * 19), 9000) + tall[, 1]
  weights <- runif(9000)
  fit <- ridge_fit(as_sparse(tall), y, 1, weights = weights, control = ridge_control(threads = 2))
  dense <- ridge_fit(tall, y, 1, weights = weights)
  expect_same_fit(fit, dense)
  expect_close(fitted(fit), fitted(dense), 1e-10)
  folds <- sample(rep_len(1:3000, 9000))
  held_out <- function(x) cv_predict(ridge_cv(x, y[, 1:2], 1, cv = folds, weights = weights))
  expect_close(held_out(as_sparse(tall)), held_out(tall), 1e-10)
  expect_sparse_matches("ridge_fit", sparse_data(30, 2500, full = 600))
})

test_that("every kernel between sparse and dense rows is that of the dense rows", {
  d <- sparse_data(40, 900, full = 3)
  d$new[4, ] <- d$x[5, ] + 1e-9 * (d$x[5, ] != 0)
  kernels <- list(
    linear_kernel(), rbf_kernel(), rbf_kernel(length_scale = 9), matern_kernel(nu = 0.5),
    cosine_kernel(), polynomial_kernel(), sigmoid_kernel(), additive_kernel(rbf_kernel()),
    function(a, b) tcrossprod(a, b)
  )
  for (kernel in kernels) {
    expect_close(kernel_matrix(kernel, as_sparse(d$x)), kernel_matrix(kernel, d$x), 1e-10)
    expected <- kernel_matrix(kernel, d$new, d$x)
    expect_close(kernel_matrix(kernel, as_sparse(d$new), as_sparse(d$x)), expected, 1e-10)
    expect_close(kernel_matrix(kernel, d$new, as_sparse(d$x)), expected, 1e-10)
    expect_close(kernel_matrix(kernel, as_sparse(d$new), d$x), expected, 1e-10)
  }
  for (kernel in kernels[c(2, 5, 6)]) {
    expect_routes(kernel_ridge_fit(as_sparse(d$x), d$y, 1, kernel = kernel), "form_shortcuts")
  }
})

test_that("inducing points are chosen among sparse rows as among dense ones", {
  d <- sparse_data(120, 40, full = 1)
  predicted <- lapply(list(as_sparse, identity), function(form) {
    set.seed(1)
    fit <- kernel_ridge_fit(form(d$x), d$y, 1, kernel = rbf_kernel(), n_inducing = 20)
    predict(fit, form(d$new))
  })
  expect_close(predicted[[1]], predicted[[2]])
})

test_that("every class of sparse matrix is read as its own values", {
  fit_features <- function(...) {
    suppressWarnings(ridge_fit(...), classes = "manyridge_warning_symmetric")
  }
  set.seed(1)
  x <- as_sparse(with_names(draw_sparse(30, 30), paste0("r", 1:30), paste0("r", 1:30)))
  repeats <- list(i = c(0L, 0L, 4L, 9L), j = c(1L, 1L, 2L, 7L), Dim = c(30L, 9L))
  unit <- Matrix::triu(x, 1)
  unit@diag <- "U"
  zeros <- x
  zeros@x[1:9] <- 0
  forms <- list(
    x, methods::as(x, "RsparseMatrix"), methods::as(x, "TsparseMatrix"), Matrix::forceSymmetric(x),
    Matrix::forceSymmetric(x, "L"), unit, zeros, x > 0, methods::as(x, "nMatrix"),
    Matrix::Diagonal(30), Matrix::Diagonal(x = 1:30), methods::as(rep(1:6, 5), "indMatrix"),
    methods::as(30:1, "pMatrix"), Matrix::Matrix(0, 30, 4, sparse = TRUE),
    rlang::exec(methods::new, "dgTMatrix", !!!repeats, x = c(1, 2, 3, 4)),
    rlang::exec(methods::new, "lgTMatrix", !!!repeats, x = c(TRUE, TRUE, FALSE, TRUE)),
    rlang::exec(methods::new, "ngTMatrix", !!!repeats)
  )
  y <- rnorm(30)
  for (form in forms) {
    dense <- as.matrix(form) + 0
    fit <- fit_features(form, y, 1)
    expect_s3_class(fit[["x"]][[1]], "manyridge_sparse")
    expect_equal(coef(fit), coef(fit_features(dense, y, 1)))
    expect_equal(predict(fit, form), predict(fit, dense))
  }
  expect_true(is.matrix(ridge_fit(as_sparse(matrix(rnorm(60), 30)), y, 1)[["x"]][[1]]))
  x@i[[1]] <- 99L
  expect_refusal(ridge_fit(x, y, 1), "type", "not a valid")
})

test_that("sparse features are indexed as a matrix is", {
  set.seed(1)
  dense <- draw_sparse(20, 15, full = 1, share = 0.2)
  x <- as_feature_matrix(as_sparse(dense), "x")
  for (rows in list(TRUE, c(9, 2, 2, 20, 9), integer(), -4)) {
    for (columns in list(TRUE, c(15, 2, 1, 1), integer())) {
      expect_equal(as.matrix(x[rows, columns]), dense[rows, columns], ignore_attr = "dimnames")
    }
  }
})

test_that("values that are not finite are treated as in a dense matrix", {
  message_of <- function(x) conditionMessage(expect_refusal(ridge_fit(x, d$y, 1), "missing"))
  for (p in c(12, 80)) {
    d <- sparse_data(40, p)
    for (value in c(NA, NaN, -Inf)) {
      x <- replace(d$x, cbind(c(9, 4), c(5, 7)), value)
      expect_identical(message_of(as_sparse(x)), message_of(x))
      # The second column is empty in the training rows.
      new <- replace(d$new, cbind(c(1, 6), c(2, 7)), value)
      for (name in c("ridge_fit", "kernel_ridge_fit")) {
        fit <- fit_with(name, as_sparse(d$x), d$y)
        found <- predict(fit, as_sparse(new))
        expect_identical(which(is.na(found[, 1])), c(1L, 6L))
        expect_equal(found, predict(fit, new))
        expect_equal(predict(fit, as_sparse(new), sd = TRUE), predict(fit, new, sd = TRUE))
      }
    }
  }
})

test_that("centring keeps the digits of a column with a huge mean", {
  for (p in c(6, 400)) {
    d <- sparse_data(300, p)
    stamps <- 1.7e12 + rnorm(310)
    d$x[, 1] <- stamps[1:300]
    d$new[, 1] <- stamps[-(1:300)]
    for (name in c("ridge_cv", "kernel_ridge_fit")) expect_sparse_matches(name, d)
    # The column has few entries, but the rows without one have no weight.
    d$x[-(1:25), 1] <- 0
    weights <- rep(1:0, c(25, 275))
    for (form in c("primal", "dual")) {
      fits <- with_path(
        list(form = form), lapply(list(as_sparse(d$x), d$x), ridge_fit, d$y, 1, weights = weights)
      )
      expect_close(coef(fits[[1]])[-1, ], coef(fits[[2]])[-1, ], 1e-8)
      expect_close(predict(fits[[1]], as_sparse(d$new)), predict(fits[[2]], d$new), 1e-8)
    }
  }
})

test_that("a sparse space joins others, is nested, compared, saved and sent to workers", {
  for (p in c(15, 120)) {
    d <- sparse_data(80, p)
    spaces <- function(x) list(words = x, age = cbind(sin(1:80)), site = factor(rep(1:8, 10)))
    both <- function(run) suppressWarnings(lapply(list(as_sparse(d$x), d$x), run))
    fits <- both(function(x) group_ridge_cv(spaces(x), d$y))
    expect_same_fit(unserialize(serialize(fits[[1]], NULL)), fits[[2]])
    nested <- both(function(x) nested_cv(group_ridge_cv, spaces(x), d$y, cv = 3, outer = 3))
    expect_close(nested[[1]]$predictions, nested[[2]]$predictions)
    parts <- suppressWarnings(lapply(nested, partition_variance))
    expect_equal(parts[[1]], parts[[2]], tolerance = 1e-6)
  }
})

test_that("a matrix far too large to be dense is predicted", {
  set.seed(1)
  entries <- list(i = rep(1:50, 20), j = sample(2e5, 1000, TRUE), x = 1)
  x <- rlang::exec(Matrix::sparseMatrix, !!!entries, dims = c(50, 2e5))
  y <- rnorm(50)
  fit <- ridge_fit(x, y, 1)
  used <- unique(entries$j)
  expect_equal(fitted(fit), fitted(ridge_fit(as.matrix(x[, used]), y, 1)))
  # Dense, these rows would take 800 GB.
  new <- rlang::exec(Matrix::sparseMatrix, !!!entries, dims = c(5e5, 2e5))
  expect_equal(predict(fit, new)[1:50], fitted(fit))
})
