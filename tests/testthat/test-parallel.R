skip_if_not_installed("future")

on_workers <- ridge_control(parallel = TRUE)

local_plan <- function(..., env = parent.frame()) {
  skip_unless_installed_copy()
  old <- future::plan(...)
  withr::defer(future::plan(old), envir = env)
}

expect_routes_unchanged <- function(data, routes = engine_routes) {
  for (route in routes) {
    expect_same_fit(route(data$x, data$y, control = on_workers), route(data$x, data$y))
  }
}

# The results of `work`, which is sent as it stands, for two shares of a small problem.
run_on_workers <- function(work, progress = NULL, control = on_workers) {
  environment(work) <- baseenv()
  across_targets(small_problem(control = control), work, list(), progress)
}

small_problem <- function(data = many_targets(30, 4), ...) {
  inputs <- list(
    x = data$x, y = data$y, intercept = TRUE, covariates = NULL, weights = NULL, scale = FALSE,
    control = on_workers
  )
  inputs[...names()] <- list(...)
  add_design(do.call(new_problem, c("ridge_fit", inputs)))
}

test_that("the sequential plan changes nothing", {
  expect_routes_unchanged(many_targets(30, 4), engine_routes[c("fixed", "pooled", "adaptive")])
})

test_that("a worker is sent its own targets and x once, or only where they lie", {
  data <- many_targets(200, 20, 400)
  sent <- function(y, columns = 1:100, ...) {
    share <- new_partition(small_problem(data, y = y, ...), refit_problem, list(), columns)
    length(serialize(share[c("problem", "settings")], NULL)) / 8
  }
  design <- 2 * length(data$x)
  expect_lt(sent(data$y), design + 100 * 200)
  expect_lt(sent(as.data.frame(data$y)), design + 100 * 200)
  hoarding <- function(a, b) tcrossprod(a, b) + 0 * length(data)
  expect_lt(sent(data$y, kernel = hoarding), design + 100 * 200 + 200^2)
  expect_lt(sent(local_big_matrix(data$y)), design)
  expect_lt(sent(unfiled_big_matrix(data$y)), design + 100 * 200)
  expect_lt(sent(local_hdf5(data$y)), design)
  expect_lt(sent(DelayedArray::DelayedArray(data$y)), design + 100 * 200)
})

test_that("a cluster of local processes changes nothing, and stops when one worker fails", {
  # Under covr, future calls every node of a given cluster, busy or not, and loses their replies.
  skip_on_covr()
  cluster <- parallel::makeCluster(2)
  withr::defer(parallel::stopCluster(cluster))
  parallel::clusterCall(cluster, eval, call(".libPaths", .libPaths()))
  local_plan(future::cluster, workers = cluster)
  expect_routes_unchanged(many_targets(20, 26), engine_routes[c("pooled_adaptive", "gradient")])
  processes <- run_on_workers(function(...) list(id = Sys.getpid()))$id
  expect_length(setdiff(processes, Sys.getpid()), 2)

  # The first share fails once the second has begun, which would then go on for a minute.
  folder <- withr::local_tempdir()
  work <- eval(bquote(function(problem, settings, progress) {
    if (problem$targets$names[[1]] == "t1") {
      while (length(dir(.(folder))) == 0) Sys.sleep(0.02)
      stop("no room")
    }
    file.create(file.path(.(folder), "begun"))
    on.exit(file.create(file.path(.(folder), "left")))
    for (step in 1:6000) {
      progress(step / 6000)
      Sys.sleep(0.01)
    }
    list(done = file.create(file.path(.(folder), "ended")))
  }))
  error <- expect_refusal(run_on_workers(work), "worker")
  expect_identical(conditionMessage(error$parent), "no room")
  while (!"left" %in% dir(folder)) Sys.sleep(0.02)
  expect_identical(dir(folder), c("begun", "left"))
  expect_routes_unchanged(many_targets(20, 26), engine_routes["tuned"])
})

test_that("a multisession plan serves every kind of fit, and outlives a failure", {
  local_plan(future::multisession, workers = 2)
  data <- many_targets(30, 4)
  expect_routes_unchanged(data)

  withr::local_seed(1)
  seed <- .Random.seed
  expected <- ridge_cv(data$x, data$y)
  expect_equal(cv_predict(ridge_cv(data$x, data$y, control = on_workers)), cv_predict(expected))
  expect_identical(.Random.seed, seed)
  one <- ridge_cv(data$x, data$y[, 1], control = on_workers)
  expect_equal(coef(one), coef(expected)[, 1])
  # The first worker has nothing to fit.
  emptied <- list(x = data$x, y = cbind(NA, NA, data$y[, 1:2]))
  suppressWarnings(
    expect_routes_unchanged(emptied, engine_routes[c("pooled", "adaptive", "gradient")]),
    classes = "manyridge_warning_empty_target"
  )

  threads <- function(problem, ...) list(threads = problem$control$threads)
  expect_lte(sum(run_on_workers(threads)$threads), max(2, future::availableCores()))
  chosen <- ridge_control(parallel = TRUE, threads = 3)
  expect_equal(run_on_workers(threads, control = chosen)$threads, c(3, 3))

  seen <- numeric()
  halfway <- function(problem, settings, progress) list(said = is.null(progress(0.5)))
  run_on_workers(halfway, function(fraction) seen <<- c(seen, fraction))
  expect_identical(unique(seen), c(0.25, 0.5))

  killed <- function(problem, ...) {
    if (problem$targets$names[[1]] != "t1") tools::pskill(Sys.getpid(), tools::SIGKILL)
    list(done = TRUE)
  }
  expect_refusal(run_on_workers(killed), "worker")
  expect_identical(as.integer(future::nbrOfWorkers()), 2L)
  expect_same_fit(ridge_cv(data$x, data$y, control = on_workers), expected)

  coefs <- local_big_matrix(matrix(0, 4, 12))
  control <- ridge_control(parallel = TRUE, coef_into = coefs)
  expect_same_fit(ridge_cv(data$x, local_big_matrix(data$y), control = control), expected)
})

test_that("a worker that cannot read its targets says so", {
  stored <- local_big_matrix(many_targets(30, 4)$y)
  problem <- small_problem(y = stored)
  skip_on_os("windows")
  unlink(big_matrix_path(stored))
  expect_refusal(add_refit(problem, new_selection(matrix(0, 1, 12)), NULL), "storage", "missing")
})

test_that("an interrupt inside the engine ends the call, and the next works", {
  data <- many_targets(30, 4)
  expected <- ridge_cv(data$x, data$y)
  reads <- 0
  registerS3method("[", "interrupting", function(x, i, j, drop) {
    if ((reads <<- reads + 1) == 2) rlang::interrupt()
    unclass(x)[, j, drop = FALSE]
  })
  y <- structure(data$y, class = "interrupting")
  # It passes through try(), so that Ctrl-C still stops a loop of fits.
  stopped <- tryCatch(try(ridge_cv(data$x, y)), interrupt = identity)
  expect_s3_class(stopped, "manyridge_interrupt")
  expect_match(conditionMessage(stopped), "was interrupted")
  expect_identical(conditionCall(stopped), quote(ridge_cv(data$x, y)))
  expect_same_fit(ridge_cv(data$x, y), expected)
})

test_that("every kind of fit names an interrupt", {
  data <- many_targets(30, 4)
  kernel <- function(a, b) rlang::interrupt()
  views <- list(data$x, data$x)
  expect_named_interrupt <- function(code) {
    expect_s3_class(tryCatch(code, interrupt = identity), "manyridge_interrupt")
  }
  expect_named_interrupt(kernel_ridge_fit(data$x, data$y, alpha = 1, kernel = kernel))
  expect_named_interrupt(gp_cca_fit(views, kernel = kernel))
  expect_named_interrupt(gp_cca_cv(views, kernels = kernel))
})

test_that("fits work in forked children of a process that has used threads", {
  skip_on_os("windows")
  data <- many_targets(300, 60, 600)
  fit <- function(...) ridge_cv(data$x, data$y, control = ridge_control(threads = 2))
  expected <- fit()
  for (found in parallel::mclapply(1:2, fit, mc.cores = 2)) expect_same_fit(found, expected)
})

test_that("workers score by a user's metric, with its global variables", {
  local_plan("multisession", workers = 2)
  d <- simulate_spaces(30, c(3, 4))
  rlang::local_bindings(metric_power = 1.5, .env = globalenv())
  metric <- function(observed, predicted) -colMeans(abs(observed - predicted)^metric_power)
  environment(metric) <- globalenv()
  for (per_target in c(TRUE, FALSE)) {
    fit <- function(...) group_ridge_cv(d$x, d$y, per_target = per_target, metric = metric, ...)
    expect_same_fit(fit(control = on_workers), fit())
  }
  body(metric) <- quote(stop("my words"))
  expect_refusal(fit(control = on_workers), "metric", "my words")
})
