# Tests and times the package on a host with an NVIDIA GPU. It needs only the package's imports.
# Rscript bench/gpu.R [agreement scans brain]
# PYTHON names a Python with PyTorch and himalaya; without it, himalaya is skipped. TARGETS sets the
# size of `brain`, and SIZE is a factor on the dimensions of the others. A failure does not stop the
# run, but sets its exit status.

source("bench/measure.R")

failure_count <- 0
size_factor <- as.numeric(Sys.getenv("SIZE", "1"))

# `run()` returns the named values to print.
run_step <- function(label, run) {
  tryCatch(report(label, suppressWarnings(run())), error = function(error) {
    failure_count <<- failure_count + 1
    cat(formatC(label, width = -52), "FAILED:", conditionMessage(error), "\n")
  })
}

new_control <- function(...) ridge_control(progress = FALSE, ...)

# Functions of a control. Each returns its `routes`, and the `values` to compare.
define_cases <- function(d) {
  ridge_case <- function(estimator, x, y = d$y, ...) {
    function(control) {
      fit <- estimator(x, y, ..., control = control)
      list(routes = fit$routes, values = Filter(length, list(fitted(fit), fit$cv_mse)))
    }
  }
  incomplete <- replace(d$y[, 1:20], sample(20 * nrow(d$y), 100), NA)
  list(
    primal = ridge_case(ridge_cv, d$x[[1]]),
    dual = ridge_case(ridge_cv, d$x[[2]], cv = "loo"),
    fixed = ridge_case(ridge_fit, d$x[[2]], alpha = 100),
    missing = ridge_case(ridge_cv, d$x[[1]], incomplete),
    rbf = ridge_case(kernel_ridge_cv, d$x[[1]], kernel = rbf_kernel()),
    grid = ridge_case(group_ridge_cv, d$x, search = search_grid(d$gammas)),
    adaptive = ridge_case(multiple_kernel_ridge_cv, d$x),
    reml = ridge_case(ridge_reml, d$x[[2]], d$y[, 1:20]),
    cca = function(control) {
      fit <- gp_cca_fit(list(d$x[[1]][, 1:10], d$y[, 1:10]), 2, control = control)
      list(routes = fit$routes, values = c(fit["eigenvalues"], fit$scores))
    }
  )
}

# Each case runs with the cost model's choice of what to offload, and with everything offloaded.
check_agreement <- function() {
  tolerance <- 1e-8
  size <- round(size_factor * c(800, 200, 1200, 1000))
  cases <- define_cases(simulate_targets(size[[1]], size[2:3], size[[4]], candidates = 4))
  for (name in names(cases)) {
    run_step(name, function() {
      expected <- cases[[name]](new_control())$values
      errors <- vapply(list(chosen = NULL, forced = list(offload = TRUE)), function(routes) {
        previous <- options(manyridge.routes = routes)
        on.exit(options(previous))
        actual <- cases[[name]](new_control(device = "cuda"))
        stopifnot(is.null(routes) || "offload" %in% actual$routes)
        max(mapply(function(a, b) {
          stopifnot(identical(is.na(a), is.na(b)))
          max(abs(a - b), na.rm = TRUE) / max(abs(b), na.rm = TRUE)
        }, actual$values, expected))
      }, 0)
      if (any(errors > tolerance)) stop("relative errors of ", toString(signif(errors, 3)))
      c(relative_error = errors)
    })
  }
}

# Times each precision on each device, and then himalaya on the same data.
time_search <- function(x, y, folds, devices) {
  cv <- sort(rep_len(seq_len(folds), nrow(y)))
  for (device in devices) {
    for (precision in c("double", "single")) {
      run_step(paste("manyridge", device, precision), function() {
        control <- new_control(device = device, precision = precision)
        fit <- NULL
        timing <- measure(function() fit <<- group_ridge_cv(x, y, cv = cv, control = control))
        c(timing[c("seconds", "peak_mb")], validation = mean(fit$cv_score))
      })
    }
  }
  if (!nzchar(Sys.getenv("PYTHON"))) {
    return(cat("himalaya is skipped: PYTHON is not set\n"))
  }
  run_step("himalaya torch_cuda, 20 candidates", function() time_himalaya(c(x, list(y)), folds))
}

# `matrices` are the spaces, followed by the targets.
time_himalaya <- function(matrices, folds) {
  path <- tempfile()
  on.exit(unlink(path))
  connection <- file(path, "wb")
  for (values in matrices) {
    for (j in seq_len(ncol(values))) writeBin(values[, j], connection, size = 4)
  }
  close(connection)
  arguments <- c("bench/gpu.py", path, folds, nrow(matrices[[1]]), vapply(matrices, ncol, 0L))
  output <- system2(Sys.getenv("PYTHON"), shQuote(arguments), stdout = TRUE)
  if (!is.null(attr(output, "status"))) stop("bench/gpu.py failed")
  stats::setNames(as.numeric(utils::tail(output, 2)), c("cold_seconds", "warm_seconds"))
}

time_scans <- function() {
  size <- lapply(workloads$scans$size[c("n", "p", "targets")], function(n) round(size_factor * n))
  d <- do.call(simulate_scans, size)
  time_search(d$x, d$y, workloads$scans$settings$cv, c("cpu", "cuda"))
}

time_brain <- function() {
  d <- simulate_brain(as.numeric(Sys.getenv("TARGETS", "85000")))
  time_search(d$x, d$y, 12, "cuda")
}

run_step("loading and self-test", function() {
  seconds <- system.time(info <- blas_info(new_control(device = "cuda")))[["elapsed"]]
  cat(info$device, "beside", info$name, "on", info$tasks, "threads\n")
  c(seconds = seconds)
})
run_sections(list(agreement = check_agreement, scans = time_scans, brain = time_brain))
quit(status = as.integer(failure_count > 0))
