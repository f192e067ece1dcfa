compute_test_r2 <- function(fit, x, y, train) {
  new <- if (is.list(x)) lapply(x, `[`, -train, TRUE) else x[-train, ]
  mean(model_score(fit, new, as.matrix(y)[-train, , drop = FALSE]))
}

# The test R2 that the default loses on one random problem, against each of three alternatives.
compute_default_losses <- function(seed, name) {
  d <- draw_regression_problem(seed, max_decades = if (name == "polynomial") 2 else 5)
  x <- if (name == "precomputed") tcrossprod(d$x, d$x[d$train, ]) else d$x
  kernel <- switch(name,
    rbf = rbf_kernel(),
    polynomial = polynomial_kernel(2),
    precomputed = precomputed_kernel(),
    linear_kernel()
  )
  fit_alphas <- function(alphas, estimator = kernel_ridge_cv) {
    estimator(x[d$train, ], d$y[d$train, ], alphas, kernel = kernel)
  }
  default <- if (name == "ridge_cv") ridge_cv(x[d$train, ], d$y[d$train, ]) else fit_alphas(NULL)
  ends <- log10(range(default$alphas))
  outside <- 10^c(ends[[1]] - 3:1, ends[[2]] + 1:3)
  inside <- 10^seq(ends[[1]], ends[[2]], length.out = 20)
  score_fixed <- function(alpha) {
    tryCatch(
      compute_test_r2(fit_alphas(alpha, kernel_ridge_fit), x, d$y, d$train),
      manyridge_error_numeric = function(error) -Inf
    )
  }
  best <- vapply(list(inside, outside), function(alphas) max(vapply(alphas, score_fixed, 0)), 0)
  wide <- suppressWarnings(fit_alphas(c(default$alphas, outside)), classes = "manyridge_warning")
  score <- compute_test_r2(default, x, d$y, d$train)
  c(
    range = best[[2]] - best[[1]], tuned = compute_test_r2(wide, x, d$y, d$train) - score,
    oracle = max(best) - score
  )
}

for (name in c("ridge_cv", "linear", "rbf", "polynomial", "precomputed")) {
  test_that(paste("the default grid predicts as well as a much wider one:", name), {
    losses <- vapply(101:107, compute_default_losses, numeric(3), name)
    expect_lt(max(losses["range", ]), 0.002)
    expect_lt(max(losses["tuned", ]), 0.002)
    # The oracle picks its alpha on the test rows. On few dependent rows, any choice by
    # cross-validation can be far behind it in a single draw.
    expect_lt(stats::median(losses["oracle", ]), 0.03)
  })
}

# Five ordinary columns that explain 95% of y, and one in large units that explains none.
draw_large_unit_problem <- function(unit, shape) {
  withr::local_seed(1)
  ordinary <- matrix(stats::rnorm(250 * 5), 250)
  large <- switch(shape,
    centred = stats::rnorm(250),
    income = stats::rlnorm(250, 0, 0.5),
    timestamp = 1 + stats::runif(250) / 10
  )
  y <- rowSums(ordinary) + stats::rnorm(250, sd = 0.5)
  list(x = cbind(ordinary, large = unit * large), y = y, train = 1:150)
}

# The test R2 under a polynomial kernel in one of its three forms, or NA if the fit is refused.
score_polynomial <- function(d, estimator, form, degree, ...) {
  evaluate_kernel <- function(a, b) (1 + tcrossprod(a, b) / 6)^degree
  x <- if (form == "precomputed") evaluate_kernel(d$x, d$x[d$train, ]) else d$x
  kernel <- switch(form,
    polynomial = polynomial_kernel(degree),
    precomputed = precomputed_kernel(),
    evaluate_kernel
  )
  tryCatch(
    compute_test_r2(estimator(x[d$train, ], d$y[d$train], kernel = kernel, ...), x, d$y, d$train),
    manyridge_error_numeric = function(error) NA
  )
}

for (form in c("polynomial", "precomputed", "function")) {
  test_that(paste("a column in large units is fitted around, or refused:", form), {
    shapes <- c("centred", "income", "timestamp")
    cases <- expand.grid(shape = shapes, degree = 1:3, unit = 10^c(2, 6, 7, 12))
    for (case in split(cases, seq_len(nrow(cases)))) {
      d <- draw_large_unit_problem(case$unit, as.character(case$shape))
      scores <- c(
        score_polynomial(d, kernel_ridge_cv, form, case$degree),
        score_polynomial(d, kernel_ridge_cv, form, case$degree, n_inducing = 100),
        # A cubic kernel's prior puts so much variance on the large column's 27 terms that the
        # likelihood's maximum can be the null model.
        if (case$degree < 3) score_polynomial(d, ridge_reml, form, case$degree)
      )
      label <- paste(case$shape, case$degree, case$unit, toString(signif(scores, 2)))
      expect_true(all(scores > 0.85, na.rm = TRUE), label = label)
      if (case$unit^case$degree <= 1e6) expect_false(anyNA(scores), label = label)
    }
  })
}

test_that("a kernel with a column in large units is weighted by its ordinary columns", {
  d <- draw_large_unit_problem(1e4, "income")
  x <- list(a = d$x, b = withr::with_seed(2, matrix(stats::rnorm(750), 250)))
  y <- d$y + 2 * x$b[, 1]
  kernel <- list(polynomial_kernel(1), rbf_kernel())
  for (estimator in c(multiple_kernel_ridge_cv, ridge_reml)) {
    fit <- estimator(lapply(x, `[`, d$train, TRUE), y[d$train], kernel = kernel)
    expect_gt(compute_test_r2(fit, x, y, d$train), 0.9)
  }
})

test_that("the refusal names the column or the kernel's size, and spares given alphas", {
  d <- draw_large_unit_problem(1e9, "income")
  kernel <- polynomial_kernel(1)
  expect_refusal(kernel_ridge_cv(d$x, d$y, kernel = kernel), "numeric", "large")
  expect_refusal(
    kernel_ridge_cv(tcrossprod(d$x), d$y, kernel = precomputed_kernel()), "numeric", "rank is 1"
  )
  expect_s3_class(kernel_ridge_cv(d$x, d$y, 1e20, kernel = kernel), "manyridge_fit")
  expect_gt(kernel_ridge_cv(d$x, d$y, kernel = kernel, scale = TRUE)$cv_score, 0.9)
})

test_that("rounding errors, a constant factor and a negligible column do not change the fit", {
  d <- draw_large_unit_problem(1, "centred")
  gram <- tcrossprod(d$x)
  single <- gram
  single[] <- readBin(writeBin(c(gram), raw(), size = 4), "double", length(gram), size = 4)
  tune_gram <- function(gram) kernel_ridge_cv(gram, d$y, kernel = precomputed_kernel())
  expected <- tune_gram(gram)
  expect_equal(tune_gram(single)$alphas, expected$alphas, tolerance = 1e-5)
  expect_equal(tune_gram(1e100 * gram)$alphas / 1e100, expected$alphas)
  d$x[, 6] <- 1e-12 * d$x[, 6]
  expect_gt(score_polynomial(d, kernel_ridge_cv, "polynomial", 2), 0.9)
})

test_that("the default grid reaches the small eigenvalues of a smooth kernel", {
  withr::local_seed(1)
  x <- matrix(stats::runif(200, -2, 2))
  fit <- kernel_ridge_cv(x, sin(7 * x) + stats::rnorm(200, sd = 0.05), kernel = rbf_kernel())
  expect_gt(fit$cv_score, 0.97)
})
