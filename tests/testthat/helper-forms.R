# Features that are never formed, against the matrices that they stand for.

# What every method gives for one estimator, as a list of numeric results.
method_results <- function(name, x, y, new, new_y, ..., new_covariates = NULL) {
  fit <- suppressWarnings(fit_with(name, x, y, ...), classes = "manyridge_warning_grid_edge")
  uncertain <- predict(fit, new, covariates = new_covariates, sd = TRUE)
  results <- list(
    penalties = 1 / (1 + fit$alpha), coef = coef(fit), dual = coef(fit, type = "dual"),
    fitted = fitted(fit), predicted = uncertain$mean, sd = uncertain$sd,
    parts = predict(fit, new, covariates = new_covariates, split = TRUE),
    score = model_score(fit, new, new_y, covariates = new_covariates),
    cv_mse = fit$cv_mse, held_out = if (!is.null(fit$cv_mse)) cv_predict(fit)
  )
  list(fit = fit, results = Filter(Negate(is.null), results))
}

# `form` and `dense` are lists of `x` and `new`; `d` has `y` and `new_y`. Returns the form's fit.
expect_form_matches <- function(name, form, dense, d, ...) {
  found <- method_results(name, form$x, d$y, form$new, d$new_y, ...)
  expected <- method_results(name, dense$x, d$y, dense$new, d$new_y, ...)
  # Rows to predict need not have the form of the training rows.
  covariates <- list(...)[["new_covariates"]]
  crossed <- list(
    dense_rows = predict(found$fit, dense$new, covariates = covariates),
    dense_fit = without_allele_warning(predict(expected$fit, form$new, covariates = covariates))
  )
  expect_all_close(
    c(found$results, crossed), c(expected$results, rep(expected$results["predicted"], 2)), 1e-6
  )
  invisible(found$fit)
}

# Random targets and options for `n` training rows and `m` new ones, which follow them in `dense`.
draw_form_case <- function(dense, n) {
  m <- nrow(dense) - n
  signal <- scale(dense, scale = FALSE) %*% matrix(stats::rnorm(2 * ncol(dense)), ncol(dense))
  y <- signal / max(stats::sd(signal), 1e-8) + stats::rnorm(2 * (n + m))
  if (chance(0.4)) y[sample.int(n, pick(1, 3, n %/% 5)), 1] <- NA
  train <- seq_len(n)
  age <- data.frame(age = stats::rnorm(n + m), site = factor(rep_len(1:3, n + m)))
  covariates <- pick(NULL, NULL, age["age"], age)
  list(
    d = list(y = y[train, ], new_y = y[-train, ]),
    options = list(
      intercept = chance(0.8), scale = chance(0.3),
      weights = pick(
        NULL, NULL, stats::runif(n, 0.2, 3), sort(rep_len(1:2, n)), replace(rep(1, n), 5:6, 0)
      ),
      covariates = covariates[train, , drop = FALSE],
      new_covariates = covariates[-train, , drop = FALSE],
      control = ridge_control(memory = pick(1e9, 1e9, 1e5), threads = pick(1, 2))
    )
  )
}

# Puts one random case to an estimator. `form` and `dense` have `n` training rows and then new ones.
expect_random_case_matches <- function(name, form, dense, n, ...) {
  case <- draw_form_case(dense, n)
  cut <- function(x) list(x = x[seq_len(n), , drop = FALSE], new = x[-seq_len(n), , drop = FALSE])
  options <- utils::modifyList(case$options, list(...))
  rlang::exec(expect_form_matches, name, cut(form), cut(dense), case$d, !!!options)
}
