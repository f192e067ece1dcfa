# Real calls into C, recorded so that tests can replay or spoil them.

use_every_entry_point <- function(files) {
  x <- list(a = matrix(rnorm(36), 18), b = matrix(sample(54L), 18))
  y <- cbind(x$a[, 1] + rnorm(18), replace(rnorm(18), 2, NA))
  kernels <- list(function(a, b) tcrossprod(a), rbf_kernel())
  fit <- multiple_kernel_ridge_cv(x, as.data.frame(y), kernel = kernels, cv = 2)
  model_score(fit, x, y, split = TRUE)
  model_score(fit, x, y, function(observed, predicted) colMeans(observed - predicted))
  permutation_test(fit, x, y + 1, block = 2, n = 5, adjust = "max")
  partition_variance(ridge_fit(x$a, y, 1), x$a + 1, y + 1)
  group_ridge_cv(x, y, search = search_gradient(c(0, 0), tol = 0.1), per_target = FALSE)
  withr::with_options(
    list(manyridge.routes = list(pooled_root = TRUE)), group_ridge_cv(x, y, per_target = FALSE)
  )
  coef(ridge_fit(x$a, files$y, 1, control = ridge_control(coef_into = files$coefs)))
  cv_predict(ridge_cv(x$a, y, multitask = TRUE, control = ridge_control(coef_into = files$coefs)))
  coef(ridge_fit(t(x$b), rnorm(3), 1))
  ridge_cv(x$a, y)
  stacked_ridge_cv(x, y, cv = 2)
  ridge_reml(x, y, average = TRUE)
  predict(ridge_reml(x$a, y, multitrait = TRUE), x$a, sd = TRUE)
  ridge_reml(x, y, multitrait = TRUE, rank = 1)
  fitted(ridge_fit(impute_mean(files$y[, ]), y, 1))
  fitted(ridge_fit(files$y, y, 1))
  # One column of a wide space dwarfs the others, which are then stood in for by a root.
  ridge_fit(cbind(1e6 * rnorm(3), t(x$b)), rnorm(3), 1)
  kernel_matrix(rbf_kernel(), x$a)
  kernel_ridge_fit(x$a, y, 1, kernel = rbf_kernel(), n_inducing = 4)
  scale_runs(x, rep(1:2, 9))
  add_delays(x$a, 0:1)
  noise_ceiling(list(y, y + 1))
  native_machine()
  cv_predict(fit)
  predict(fit, x, sd = TRUE)
  predict(gp_cca_fit(x, n_inducing = 5), x, sd = TRUE)
  gp_cca_fit(x, kernel = kernels, solver = "lbfgs")
  predict(gp_cca_fit(x, weights = seq_len(nrow(x[[1]]))), x, sd = TRUE)
  learned <- gp_cca_cv(x, alphas = 0.1, kernels = rbf_kernel(), cv = 2, ard = TRUE)
  feature_importance(learned, x, n_repeats = 1)
}

# For each entry point, the arguments of one call for each set of argument names that `code` used.
record_calls <- function(entries, code, ...) {
  calls <- list()
  record <- function(entry, frame) {
    args <- if (entry == "machine") list() else frame$args
    calls[[entry]][[paste("with", toString(names(Filter(length, args))))]] <<- args
  }
  namespace <- asNamespace("manyridge")
  wrappers <- paste0("native_", entries)
  on.exit(suppressMessages(untrace(wrappers, where = namespace)))
  for (i in seq_along(entries)) {
    tracer <- bquote(.(record)(.(entries[[i]]), environment()))
    suppressMessages(trace(wrappers[[i]], tracer, print = FALSE, where = namespace))
  }
  # The tests see a copy of the namespace, which trace() leaves as it was.
  environment(code) <- namespace
  code(...)
  calls
}

# The package's `.Call` routines, named as in src/bridge/entries.h.
entry_points <- function() {
  routines <- getDLLRegisteredRoutines("manyridge")$.Call
  stats::setNames(routines, sub("^C_", "", names(routines)))
}

# As record_calls(), for every entry point. The files that the calls name last as long as `frame`.
local_recorded_calls <- function(frame = parent.frame()) {
  files <- list(
    y = local_big_matrix(matrix(sin(1:36), 18), env = frame),
    coefs = local_big_matrix(diag(2), env = frame)
  )
  withr::with_seed(1, record_calls(names(entry_points()), use_every_entry_point, files))
}
