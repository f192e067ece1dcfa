rows_of <- function(x, rows) lapply(x, function(space) space[rows, , drop = FALSE])

check_drawn_posterior <- function(seed) {
  problem <- draw_problem(seed)
  options <- problem$options
  w <- problem$weights
  n <- length(w)
  like <- sample.int(n, 5)
  new <- lapply(rows_of(problem$x, like), function(x) x + stats::rnorm(length(x)))
  grams <- Map(function(x, new, kernel) {
    sd <- sqrt(colSums(w * sweep(x, 2, colSums(w * x) / sum(w))^2) / (sum(w) - 1))
    all <- rbind(x, new)
    if (options$scale) all <- sweep(all, 2, ifelse(sd > 1e-12, sd, 1), "/")
    if (!options$intercept) {
      return(kernel_matrix(kernel, all))
    }
    # With an intercept, a nonlinear kernel that is constant in training is left out of the model.
    if (!is_linear(kernel)) {
      return(kernel_matrix(kernel, all) * any(sd > 1e-12))
    }
    centred_gram(all, w)
  }, problem$x, new, problem$kernels)
  terms <- draw_matrices(problem)$terms[c(seq_len(n), like), , drop = FALSE]
  covariates <- if (!is.null(options$covariates)) {
    as.list(options$covariates[like, , drop = FALSE])
  }
  arguments <- draw_arguments(problem)
  arguments$kernel <- unname(problem$kernels)
  weighting <- problem$gammas[sample(2, ncol(problem$y), TRUE, c(3, 1)), , drop = FALSE]
  arguments$deltas <- t(log(weighting / sample(problem$alphas, ncol(problem$y), TRUE)))
  with_path(problem$path, {
    fit <- if (chance(0.3)) draw_fit(problem) else do.call(weighted_kernel_ridge_fit, arguments)
    found <- fit_posterior(fit, new, covariates = covariates)
    expect_posterior(found, fit, grams, problem$y, terms, n + 1:5, label = seed)
    expect_posterior(fit_posterior(fit), fit, grams, problem$y, terms, 1:n, label = seed)
  })
}

test_that("the uncertainty of random fits is the formula's, by every route", {
  seeds <- seq_len(as.integer(Sys.getenv("MANYRIDGE_DRAWS", "40")))
  routes <- uncertainty_routes(for (seed in seeds) check_drawn_posterior(seed))
  expect_routes(routes, c("cholesky", "spectrum", "shared_missing", "own_rows"))
})

test_that("many targets with their own gaps share one spectrum, and a lone one takes a factor", {
  for (p in c(60, 150)) {
    d <- simulate_space(110, p, targets = 60)
    y <- replace(d$y[1:100, ], cbind(c(1:60, 41:100), 1:60), NA)
    fit <- ridge_fit(d$x[1:100, ], y, seq(1, 50, length.out = 60))
    routes <- uncertainty_routes(found <- fit_posterior(fit, d$x))
    expect_routes(routes, c("spectrum", "shared_missing"), absent = c("own_rows", "cholesky"))
    first <- lapply(found, function(values) values[, 1:3, drop = FALSE])
    grams <- list(centred_gram(d$x, fit$weights))
    expect_posterior(first, fit, grams, y[, 1:3], matrix(1, 110), 1:110)
    routes <- uncertainty_routes(lone <- predict(fit, d$x, targets = 7, sd = TRUE))
    expect_routes(routes, "cholesky")
    expect_close(lone$sd, found$sd[, 7])
    expect_close(lone$residual_sd, found$residual_sd[, 7])
  }
})

test_that("with almost no penalty, or an infinite one, the standard errors are those of lm()", {
  d <- simulate_space(40, 3, targets = 1)
  data <- data.frame(y = drop(d$y), d$x, age = sin(1:40), site = gl(4, 1, 40))
  w <- rep(1:3, 10)
  extra <- c("age", "site")
  for (form in c("primal", "dual")) {
    fit <- with_path(list(form = form), group_ridge_fit(
      list(d$x[1:30, ]), data$y[1:30], Inf,
      covariates = data[1:30, extra], weights = w
    ))
    found <- predict(fit, d$x[31:40, ], covariates = data[31:40, extra], sd = TRUE)
    wanted <- predict(lm(y ~ age + site, data[1:30, ], weights = w), data[31:40, ], se.fit = TRUE)
    expect_close(found$sd, wanted$se.fit)
    expect_close(found$residual_sd, wanted$residual.scale)
    expect_equal(unname(reliability(fit)), numeric(30))
  }
  fit <- ridge_fit(d$x[1:30, ], data$y[1:30], 1e-9, covariates = data[1:30, extra], weights = w)
  found <- predict(fit, d$x[31:40, ], covariates = data[31:40, extra], sd = TRUE)
  wanted <- predict(lm(y ~ ., data[1:30, ], weights = w), data[31:40, ], se.fit = TRUE)
  expect_close(found$sd / found$residual_sd, wanted$se.fit / wanted$residual.scale)
})

test_that("a column in huge units is as good as a covariate, and spoils nothing", {
  for (p in c(8, 60)) {
    for (solver in c("cholesky", "spectrum")) {
      d <- simulate_space(36, p)
      stamp <- stats::rnorm(36)
      y <- replace(d$y[1:30, ] + stamp[1:30], c(3, 40, 41), NA)
      x <- list(a = cbind(1e9 * stamp, d$x), b = matrix(stats::rnorm(72), 36))
      for (second in list(linear_kernel(), rbf_kernel(1))) {
        fit <- weighted_kernel_ridge_fit(
          rows_of(x, 1:30), y, c(-1, 0),
          kernel = list(linear_kernel(), second), weights = rep(1:2, 15)
        )
        expect_identical(is.null(fit$dominant), fit$primal)
        gram <- exp(-1) * tcrossprod(d$x) + kernel_matrix(second, x$b)
        found <- with_path(list(solver = solver), predict(fit, x, sd = TRUE))
        for (t in 1:3) {
          wanted <- formula_posterior(gram, y[, t], cbind(1, stamp), fit$weights)
          expect_close(found$sd[, t] / found$residual_sd[[t]], wanted$sd / wanted$residual_sd)
          # A covariate uses up a degree of freedom, and a penalised column does not.
          rows <- fit$observed[[t]]
          expect_close(found$residual_sd[[t]]^2 * (rows - 1), wanted$residual_sd^2 * (rows - 2))
        }
      }
    }
  }
})

test_that("the spaces' part of a fit with a dominant column follows the formula", {
  d <- simulate_space(36, 50)
  x <- list(a = cbind(2e3 * stats::rnorm(36), d$x), herd = c(rep(letters[1:5], 7), "z"))
  w <- rep(c(0, 1, 2), 10)
  y <- replace(d$y[1:30, ], c(3, 41), NA)
  fit <- group_ridge_fit(list(a = x$a[1:30, ], herd = x$herd[1:30]), y, c(1, 2), weights = w)
  expect_identical(fit$dominant[[1]]$columns, 1L)
  grams <- list(centred_gram(x$a, w), 1 * outer(x$herd, x$herd, "=="))
  expect_posterior(fit_posterior(fit, x), fit, grams, y, matrix(1, 36), 1:36)
})

test_that("features that the training rows do not span keep their prior, even at a tiny penalty", {
  d <- simulate_space(30, 4)
  x <- rbind(cbind(d$x, d$x[, 1]), c(0, 0, 0, 0, 1))
  for (form in c("primal", "dual")) {
    fit <- with_path(list(form = form), ridge_fit(x[1:30, ], d$y, 1e-12, intercept = FALSE))
    routes <- uncertainty_routes(found <- predict(fit, x, sd = TRUE))
    expect_routes(routes, "from_features")
    expect_close(found$sd[31, ] / found$residual_sd, rep(sqrt(0.5 / 1e-12), 3))
    expect_close(found$sd[1:30, 1] / found$residual_sd[[1]], sqrt(stats::hat(d$x, FALSE)), 1e-5)
  }
})

test_that("precomputed kernels, kernel functions and factors of many levels follow the formula", {
  d <- simulate_spaces(90, c(a = 5, b = 3, c = 4))
  x <- stats::setNames(d$x, c("a", "b", "c"))
  grams <- list(a = tcrossprod(x$a), b = exp(-as.matrix(dist(x$b))), c = (tcrossprod(x$c) + 1)^2)
  grams <- lapply(grams, unname)
  site <- gl(26, 1, 90)
  y <- replace(d$y[1:80, ], c(2, 28, 54, 80, 85), NA)
  quadratic <- function(a, b) (tcrossprod(a, b) + 1)^2
  kernels <- list(precomputed_kernel(), precomputed_kernel(), quadratic)
  spaces <- function(rows) list(a = grams$a[rows, 1:80], b = grams$b[rows, 1:80], c = x$c[rows, ])
  fit <- weighted_kernel_ridge_fit(
    spaces(1:80), y, c(0, 1, -3),
    kernel = kernels, covariates = site[1:80]
  )
  terms <- stats::model.matrix(~site)
  diagonal <- list(b = diag(grams$b)[81:90], a = diag(grams$a)[81:90])
  found <- fit_posterior(fit, spaces(81:90), diagonal = diagonal, covariates = site[81:90])
  expect_posterior(found, fit, grams, y, terms, 81:90)
  expect_posterior(fit_posterior(fit), fit, grams, y, terms, 1:80)
  expect_true(anyNA(fit_posterior(fit)$sd))

  holed <- spaces(81:90)
  holed$c[1, 1] <- holed$a[2, 1] <- diagonal$a[2] <- NA
  with_holes <- fit_posterior(fit, holed, diagonal = diagonal, covariates = site[81:90])
  for (name in c("sd", "part_sd", "reliability")) {
    expect_close(with_holes[[name]], replace(found[[name]], row(found$sd) <= 2, NA))
  }
})

test_that("a level of a random effect that the fit never saw has its prior variance", {
  d <- simulate_space(34, 4)
  herd <- c(rep(letters[1:6], 5), "a", "f", "y", "z")
  x <- function(rows) list(genes = d$x[rows, ], herd = herd[rows])
  grams <- list(centred_gram(d$x, rep(1, 30)), 1 * outer(herd, herd, "=="))
  for (path in engine_paths(solver = c("cholesky", "spectrum"))) {
    with_path(path, {
      fit <- group_ridge_fit(x(1:30), d$y[1:30, ], c(2, 0.5))
      expect_posterior(fit_posterior(fit, x(1:34)), fit, grams, d$y[1:30, ], matrix(1, 34), 1:34)
    })
  }
})

test_that("an indefinite kernel has the uncertainty of its positive part", {
  d <- simulate_space(25, 3)
  w <- rep_len(1:3, 25)
  gram <- tanh(tcrossprod(d$x))
  parts <- eigen(gram * sqrt(outer(w, w)))
  positive <- parts$vectors %*% (pmax(parts$values, 0) * t(parts$vectors)) / sqrt(outer(w, w))
  fit <- suppressWarnings(
    kernel_ridge_fit(gram, d$y, 0.5, kernel = precomputed_kernel(), weights = w)
  )
  expect_posterior(fit_posterior(fit), fit, list(positive), d$y, matrix(1, 25), 1:25)
})

test_that("files and a small memory change nothing", {
  d <- simulate_space(30, 40, targets = 6)
  y <- replace(d$y, c(1, 40, 121:150), NA)
  control <- ridge_control(memory = 1, coef_into = local_big_matrix(matrix(0, 30, 6)))
  suppressWarnings({
    stored <- ridge_fit(d$x, local_big_matrix(y), 1:6, control = control)
    plain <- ridge_fit(d$x, y, 1:6)
  })
  wanted <- fit_posterior(plain, d$x + 1)
  expect_equal(fit_posterior(stored, d$x + 1), wanted)
  expect_true(all(is.na(unlist(lapply(wanted, function(values) values[, 5])))))
  some <- lapply(wanted, function(values) values[, c(6, 2, 2), drop = FALSE])
  expect_equal(fit_posterior(stored, d$x + 1, targets = c(6, 2, 2)), some)
  expect_identical(dim(predict(plain, d$x[0, ], sd = TRUE)$sd), c(0L, 6L))
  expect_identical(dim(predict(plain, targets = integer(), sd = TRUE)$sd), c(30L, 0L))
})

test_that("results carry the names of rows and targets", {
  fit <- ridge_fit(mtcars[c("wt", "hp")], mtcars[c("mpg", "qsec")], 1)
  found <- predict(fit, mtcars[1:2, ], sd = TRUE)
  expect_named(found, c("mean", "sd", "residual_sd"))
  expect_identical(found$mean, predict(fit, mtcars[1:2, ]))
  expect_identical(dimnames(found$sd), dimnames(found$mean))
  expect_identical(dimnames(reliability(fit, mtcars[1:2, ])), dimnames(found$mean))
  expect_named(found$residual_sd, c("mpg", "qsec"))
  expect_named(reliability(ridge_fit(mtcars["wt"], mtcars$mpg, 1)), rownames(mtcars))
})

test_that("the spaces' part needs no covariates, and splits by space", {
  d <- simulate_spaces(30, c(a = 3, b = 4))
  fit <- weighted_kernel_ridge_fit(
    d$x, d$y + 5, c(0, 0),
    kernel = rbf_kernel(), covariates = gl(3, 10), control = ridge_control(keep_data = FALSE)
  )
  part <- predict(fit, d$x, covariates = FALSE)
  unpenalised <- stats::model.matrix(~ gl(3, 10)) %*% fit$term_coefs
  expect_close(part + unpenalised, predict(fit, d$x, covariates = gl(3, 10)))
  expect_equal(predict(fit, covariates = FALSE), part)
  parts <- predict(fit, d$x, split = TRUE, covariates = FALSE)
  expect_identical(dimnames(parts)[[3]], names(fit$kernels))
  expect_close(rowSums(parts, dims = 2), part)
})

test_that("one row's logical covariate is still its value", {
  d <- simulate_space(20, 3)
  fit <- ridge_fit(d$x, d$y, 1, covariates = rep(c(FALSE, TRUE), 10))
  one <- d$x[1, , drop = FALSE]
  expect_warning(found <- predict(fit, one, covariates = FALSE), "list(FALSE)", fixed = TRUE)
  expect_close(found, fitted(fit)[1, ])
  expect_equal(predict(fit, one, covariates = list(FALSE)), found)
  fit <- ridge_fit(d$x, d$y, 1, covariates = 1:20)
  expect_close(predict(fit, one, covariates = FALSE), predict(fit, covariates = FALSE)[1, ])
})

test_that("what the uncertainty lacks is named", {
  d <- simulate_space(20, 30)
  fit <- ridge_fit(d$x, d$y, 1)
  expect_refusal(predict(fit, d$x, se.fit = TRUE), "argument", "sd = TRUE")
  expect_refusal(predict(fit, d$x, interval = "prediction"), "argument", "sd = TRUE")
  expect_refusal(predict(fit, sd = TRUE, split = TRUE), "argument", "both")
  expect_refusal(predict(fit, sd = NA), "argument", "sd")
  expect_refusal(predict(fit, d$x, sd = TRUE, diagonal = 1:20), "argument", "precomputed")
  lean <- ridge_fit(d$x, d$y, 1, control = ridge_control(keep_data = FALSE))
  expect_refusal(predict(lean, d$x, sd = TRUE), "no_data", "keep_data = TRUE")
  expect_refusal(reliability(lean, d$x), "no_data", "keep_data = TRUE")

  gram <- tcrossprod(d$x)
  dimnames(gram) <- list(letters[1:20], letters[1:20])
  fit <- kernel_ridge_fit(gram, d$y, 1, kernel = precomputed_kernel())
  with_diagonal <- function(diagonal) reliability(fit, gram, diagonal = diagonal)
  expect_equal(with_diagonal(diag(gram)), reliability(fit))
  expect_refusal(with_diagonal(NULL), "argument", "diagonal")
  expect_refusal(with_diagonal(gram), "shape", "diag")
  expect_refusal(with_diagonal(1), "shape", "20 rows")
  expect_refusal(with_diagonal(list(1, 2)), "shape", "per precomputed kernel")
  expect_refusal(with_diagonal(rev(diag(gram))), "names", "order")
  expect_refusal(with_diagonal(-diag(gram)), "kernel", "not negative")
  expect_refusal(with_diagonal(letters[1:20]), "type", "diagonal")
  expect_refusal(reliability(fit, diagonal = diag(gram)), "argument", "newdata")
  expect_refusal(predict(fit, gram, diagonal = diag(gram)), "argument", "sd = TRUE")
  expect_warning(with_diagonal(rep(1, 20)), "scale", class = "manyridge_warning_indefinite")
})

test_that("a mixed model's plug-in intervals use its residual variance, and hold 95% of new rows", {
  set.seed(1)
  markers <- matrix(stats::rbinom(400 * 250, 2, 0.3), 400)
  y <- markers %*% matrix(stats::rnorm(250 * 100, sd = 0.1), 250) + stats::rnorm(400 * 100)
  train <- 1:200
  for (average in c(TRUE, FALSE)) {
    fit <- ridge_reml(markers[train, ], y[train, ], average = average)
    found <- predict(fit, markers[-train, ], sd = TRUE, plug_in = TRUE)
    expect_equal(found$residual_sd^2, fit$reml$variances["residual", ])
    spread <- sqrt(sweep(found$sd^2, 2, found$residual_sd^2, "+"))
    expect_lt(abs(mean(abs(y[-train, ] - found$mean) <= 1.96 * spread) - 0.95), 0.01)
  }
  # At the maximum, any fit with those penalties estimates the same.
  same <- ridge_fit(markers[train, ], y[train, 1:5], fit$alpha[1:5])
  expect_close(predict(same, sd = TRUE)$residual_sd, found$residual_sd[1:5])
})
