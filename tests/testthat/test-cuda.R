# `device = "cuda"` on the test double.

new_cuda_control <- function(...) ridge_control(device = "cuda", progress = FALSE, ...)

# `fit_on` is a function of a control, and `extract` gives a named list of a fit's results.
expect_same_on_gpu <- function(fit_on, extract = function(fit) list(fitted = fitted(fit)), ...,
                               tolerance = 1e-8) {
  expected <- fit_on(ridge_control())
  actual <- fit_on(new_cuda_control(...))
  expect_all_close(extract(actual), extract(expected), tolerance)
  testthat::expect_true("offload" %in% actual$routes)
  testthat::expect_false("offload" %in% expected$routes)
  expect_no_leak()
  invisible(actual)
}

test_estimators("the GPU gives the CPU's fit", function(name, d) {
  local_cuda_double()
  d$y[3, 2] <- NA
  expect_same_on_gpu(
    function(control) suppressWarnings(fit_with(name, d$x, d$y, control = control)),
    function(fit) list(coef = coef(fit), alpha = 1 / fit$alpha, cv_mse = c(1, fit$cv_mse))
  )
})

test_that("mixed models, multitask, stacked and nested fits, and CCA run on the GPU", {
  local_cuda_double()
  d <- simulate_data(40, 50)
  spaces <- list(p = d$x[, 1:4], q = d$x[, -(1:4)])
  expect_same_on_gpu(function(control) ridge_reml(d$x, d$y, control = control))
  expect_same_on_gpu(function(control) ridge_cv(spaces$p, d$y, multitask = TRUE, control = control))
  expect_same_on_gpu(function(control) {
    suppressWarnings(stacked_ridge_cv(spaces, d$y, control = control))
  })
  expect_same_on_gpu(
    function(control) nested_cv(ridge_cv, spaces$p, d$y, control = control),
    function(result) list(score = model_score(result))
  )
  for (estimator in list(gp_cca_fit, gp_cca_cv)) {
    expect_same_on_gpu(
      function(control) estimator(list(spaces$p, d$y), control = control),
      function(fit) c(fit["eigenvalues"], fit$scores)
    )
  }
})

test_that("a fit larger than the GPU's memory goes through in blocks, on any number of threads", {
  local_cuda_double()
  for (shape in list(c(150, 170), c(310, 70))) {
    d <- simulate_space(shape[[1]], shape[[2]], targets = 270)
    fit_on <- function(control) suppressWarnings(ridge_cv(d$x, d$y, control = control))
    for (threads in 1:2) {
      configure_double(memory_bytes = 2e5)
      expect_same_on_gpu(fit_on, threads = threads)
      expect_gt(get_double_state()$sent_bytes, 10 * 2e5)
    }
    # Another process takes the memory that was to hold uploads and decompositions.
    configure_double(memory_bytes = 4e6, foreign_bytes = 3e6)
    expect_same_on_gpu(fit_on, threads = 2)
    configure_double(memory_bytes = 2e7)
    expect_same_on_gpu(fit_on, threads = 2)
  }
})

test_that("single precision runs on the GPU, whether or not the matrices fit", {
  local_cuda_double()
  skip_if_not(blas_info()$single, "the BLAS has no single precision")
  d <- simulate_space(150, 200, targets = 120)
  for (memory_bytes in c(2e5, 8e6)) {
    configure_double(memory_bytes)
    fit <- with_path(list(single_precision = TRUE), expect_same_on_gpu(
      function(control) ridge_cv(d$x, d$y, 50, control = control),
      function(fit) list(fitted = fitted(fit), cv_mse = fit$cv_mse),
      precision = "single", tolerance = 1e-4
    ))
    expect_true("single_precision" %in% fit$routes)
  }
})

test_that("an indefinite kernel gives the CPU's fit", {
  local_cuda_double()
  d <- simulate_data(30, 4)
  gram <- tcrossprod(d$x) - 3 * diag(30)
  kernel <- precomputed_kernel()
  expect_same_on_gpu(function(control) {
    suppressWarnings(fit_with("kernel_ridge_fit", gram, d$y, kernel = kernel, control = control))
  })
})

test_that("by default a small fit calls no library, and a large one is offloaded", {
  local_cuda_double()
  withr::local_options(manyridge.routes = NULL)
  d <- simulate_data(30, 4)
  expect_false("offload" %in% ridge_cv(d$x, d$y, control = new_cuda_control())$routes)
  expect_identical(get_double_state()$call_count, 0)
  d <- simulate_space(600, 900)
  expect_same_on_gpu(function(control) ridge_fit(d$x, d$y, 1, control = control), threads = 1)
})

test_that("the failure of any call is a classed error that names it, and leaks nothing", {
  local_cuda_double()
  d <- simulate_data(12, 14)
  control <- new_cuda_control(threads = 1)
  # Capturing several hundred backtraces would take most of the time.
  withr::local_options(`rlang:::disable_trace_capture` = TRUE)
  failed_functions <- character()
  for (solver in c("cholesky", "spectrum")) {
    fit <- function() with_path(list(solver = solver), ridge_fit(d$x, d$y, 1, control = control))
    configure_double()
    fit()
    for (call in seq_len(get_double_state()$call_count)) {
      configure_double(failing_call = call)
      error <- tryCatch(fit(), manyridge_error_device = identity)
      failed <- sub("_v2$", "", get_double_state()$failed_function)
      expect_match(error$body[[1]], paste0(failed, "() failed"), fixed = TRUE)
      expect_no_leak()
      failed_functions <- c(failed_functions, failed)
    }
  }
  expected <- c("cusolverDnXpotrf", "cusolverDnXsyevd", "cublasDgemm", "cuMemFreeHost")
  expect_true(all(expected %in% failed_functions))
})

test_that("a failure or an interrupt beside other threads leaks nothing", {
  local_cuda_double()
  d <- simulate_space(250, 260, targets = 300)
  fit <- function() suppressWarnings(ridge_cv(d$x, d$y, control = new_cuda_control(threads = 2)))
  fit()
  for (call in round(get_double_state()$call_count * c(0.05, 0.3, 0.6))) {
    configure_double(failing_call = call)
    expect_refusal(fit(), "device")
    expect_no_leak()
    configure_double(interrupting_call = call)
    expect_s3_class(tryCatch(fit(), interrupt = identity), "manyridge_interrupt")
    expect_no_leak()
  }
})

test_that("a full GPU is a classed error", {
  local_cuda_double()
  d <- simulate_data(30, 4)
  configure_double(memory_bytes = 1000)
  expect_refusal(ridge_cv(d$x, d$y, control = new_cuda_control()), "device", "OUT_OF_MEMORY")
  expect_no_leak()
})

test_that("a job inside a job has its own resources, and its error frees both", {
  local_cuda_double()
  d <- simulate_data(30, 4)
  fit_on <- function(control, is_failing = FALSE) {
    metric <- function(observed, predicted, ...) {
      if (is_failing && get_double_state()$resource_count > 0) configure_double(failing_call = 9)
      ridge_fit(d$x, d$y, 1, control = control)
      -colMeans((observed - predicted)^2)
    }
    suppressWarnings(ridge_cv(d$x, d$y, c(1, 10), cv = 2, metric = metric, control = control))
  }
  expect_same_on_gpu(fit_on)
  expect_refusal(fit_on(new_cuda_control(), is_failing = TRUE), "metric", "failed with status")
  expect_no_leak()
})

test_that("the methods of a result call no library, and update() keeps the device", {
  local_cuda_double()
  d <- simulate_data(30, 4)
  spaces <- list(p = d$x[, 1:2], q = d$x[, 3:4])
  control <- new_cuda_control()
  fit <- ridge_cv(d$x, d$y, control = control)
  nested <- suppressWarnings(nested_cv(group_ridge_cv, spaces, d$y, control = control))
  cca <- gp_cca_fit(spaces, control = control)
  configure_double()
  predict(fit, d$new, sd = TRUE)
  cv_predict(fit)
  model_score(nested)
  partition_variance(nested)
  predict(cca, spaces)
  expect_identical(get_double_state()$call_count, 0)
  expect_true("offload" %in% update(update(fit, cv = 3), cv = 4)$routes)
  expect_false("offload" %in% update(fit, control = ridge_control())$routes)
})

test_that("a forked child predicts, but cannot use its parent's GPU; other workers can", {
  local_cuda_double()
  d <- simulate_data(30, 4)
  fit <- ridge_cv(d$x, d$y, control = new_cuda_control())
  child <- parallel::mccollect(parallel::mcparallel(
    list(predicted = predict(fit, d$new), error = tryCatch(update(fit), error = identity))
  ))[[1]]
  expect_equal(child$predicted, predict(fit, d$new))
  expect_refusal(stop(child$error), "device", "forked")

  skip_if_not_installed("future")
  skip_unless_installed_copy()
  previous <- future::plan(future::cluster, workers = 1)
  withr::defer(future::plan(previous))
  future::value(future::future(options(manyridge.routes = list(offload = TRUE))))
  expect_same_on_gpu(function(control) ridge_cv(d$x, d$y, control = control), parallel = TRUE)
})

test_that("`device` is checked, and is the CPU by default", {
  expect_refusal(ridge_control(device = "gpu"), "argument", "device")
  expect_identical(blas_info()$device, "cpu")
})
