# The eight ridge estimators behind one signature, so that a case can be put to all of them. Those
# of several spaces take odd columns as the space "p" and even ones as "q". Where a kernel can be
# chosen, the first space has the default RBF kernel.

estimator_names <- c(
  "ridge_fit", "ridge_cv", "kernel_ridge_fit", "kernel_ridge_cv",
  "group_ridge_fit", "group_ridge_cv", "weighted_kernel_ridge_fit", "multiple_kernel_ridge_cv"
)
tuned_names <- grep("_cv$", estimator_names, value = TRUE)
several_names <- estimator_names[5:8]

column_groups <- function(x) rep_len(c("p", "q"), NCOL(x))

# `...` adds to or replaces the arguments.
fit_with <- function(name, x, y, ...) {
  spaces <- seq_len(min(NCOL(x), 2))
  several <- "groups" %in% names(formals(name))
  args <- list(
    x = x, y = y, alpha = if (name == "group_ridge_fit") c(2, 0.5)[spaces] else 2,
    deltas = c(1, -1)[spaces], groups = column_groups(x),
    kernel = list(rbf_kernel(), linear_kernel())[if (several) spaces else 1]
  )
  args <- args[names(args) %in% names(formals(name))]
  args[...names()] <- list(...)
  do.call(name, args)
}

# `n` rows and `p` columns, three targets that depend on them, and five new rows.
simulate_data <- function(n = 30, p = 4, seed = 1) {
  withr::with_seed(seed, {
    all <- matrix(stats::rnorm((n + 5) * p), n + 5, dimnames = list(NULL, paste0("f", seq_len(p))))
    slopes <- matrix(stats::rnorm(p * 3), p) * 0.7^(seq_len(p) - 1)
    y <- all %*% slopes + stats::rnorm((n + 5) * 3, sd = 0.5)
  })
  colnames(y) <- c("u", "v", "w")
  new <- n + 1:5
  list(
    x = all[-new, , drop = FALSE], y = y[-new, , drop = FALSE],
    new = all[new, , drop = FALSE], new_y = y[new, ]
  )
}

# A test of `check(name, data)` for each estimator, on data that are tall and on data that are wide.
test_estimators <- function(what, check, names = estimator_names, wide = TRUE) {
  for (name in names) {
    testthat::test_that(paste0(name, ": ", what), {
      check(name, simulate_data(30, 4))
      if (wide) check(name, simulate_data(20, 26))
    })
  }
}

# The Gram matrix of each of a fit's spaces, worked out from the documented defaults.
plain_grams <- function(fit, x, weights) {
  x <- as.matrix(x)
  groups <- if (fit$model %in% several_names) column_groups(x) else rep("x", ncol(x))
  lapply(unique(groups), function(space) {
    columns <- x[, groups == space, drop = FALSE]
    centred <- sweep(columns, 2, colSums(weights * columns) / sum(weights))
    if (fit$kernels[[space]]$kind == "linear") {
      return(tcrossprod(centred))
    }
    lengths <- sqrt(colSums(weights * centred^2) / (sum(weights) - 1) * ncol(columns))
    exp(-as.matrix(stats::dist(sweep(centred, 2, ifelse(lengths > 1e-12, lengths, 1), "/")))^2 / 2)
  })
}

# The fit, which has an intercept, agrees with the formula at the penalties that it reports.
expect_formula <- function(fit, x, y, covariates = NULL, weights = rep(1, NROW(x)),
                           folds = sort(rep_len(1:5, NROW(x))),
                           grams = plain_grams(fit, x, weights)) {
  y <- as.matrix(y)
  terms <- cbind(rep(1, nrow(y)), covariates)
  splits <- if (is.list(folds)) folds else fold_splits(folds)
  expected <- lapply(seq_len(ncol(y)), function(target) {
    gram <- Reduce(`+`, Map(`*`, grams, exp(fit$deltas[, target])))
    c(
      list(fitted = formula_fit(gram, y[, target], 1, terms = terms, weights = weights)),
      if (!is.null(fit$cv_mse)) formula_cv(gram, y[, target], 1, splits, terms, weights)
    )
  })
  found <- list(fitted = fitted(fit))
  if (!is.null(fit$cv_mse)) found <- c(found, list(mse = fit$cv_mse, predictions = cv_predict(fit)))
  expect_all_close(found, lapply(names(found), function(name) sapply(expected, `[[`, name)), 1e-6)
}

# Two fits are the same model, and score alike.
expect_same_fit <- function(actual, expected) {
  parts <- function(fit) {
    list(
      alpha = fit$alpha^-1, coef = coef(fit), intercept = fit$intercept,
      cv_score = c(0, fit$cv_score), cv_mse = c(0, fit$cv_mse)
    )
  }
  expect_all_close(parts(actual), parts(expected), 1e-8)
}

# One expectation for two lists of results, the first of them named.
expect_all_close <- function(actual, expected, tolerance) {
  gaps <- mapply(relative_gap, actual, expected)
  gaps[lengths(actual) != lengths(expected) | is.na(gaps)] <- Inf
  worst <- which.max(gaps)
  testthat::expect_lt(gaps[[worst]], tolerance, label = names(actual)[[worst]])
}

# Formatting a message takes longer than a fit, so it is done only to match a `pattern`.
expect_refusal <- function(code, class, pattern = NULL, ...) {
  error <- tryCatch(code, manyridge_error = identity)
  testthat::expect_s3_class(error, paste0("manyridge_error_", class))
  if (!is.null(pattern)) testthat::expect_match(conditionMessage(error), pattern, ...)
  invisible(error)
}

# Prints the words of a refusal, which must have its class as well.
refusal <- function(code, class) cat(conditionMessage(expect_refusal(code, class)), "\n", sep = "")

# The `value` of `code`, and the `messages` of its warnings, named by their first classes.
catch_warnings <- function(code) {
  messages <- character()
  value <- withCallingHandlers(code, warning = function(warning) {
    messages <<- c(messages, stats::setNames(conditionMessage(warning), class(warning)[[1]]))
    invokeRestart("muffleWarning")
  })
  list(value = value, messages = messages)
}

# Prints the class and the text of each warning. testthat's own layout varies by version.
warning_of <- function(code) {
  messages <- catch_warnings(code)$messages
  writeLines(paste(names(messages), messages, sep = "\n"))
}

# The value of `code`, which gives exactly one warning, of this class.
with_one_warning <- function(class, code) {
  caught <- catch_warnings(code)
  testthat::expect_identical(names(caught$messages), paste0("manyridge_warning_", class))
  caught$value
}
