# Problems of whole-brain size. Each section wants a process of its own, and up to 20 GB.
# Rscript bench/scale.R [brain disk hdf5 bound index workers cca]
# TARGETS sets the size of `brain`; in full, expect seven minutes on two cores.

source("bench/measure.R")

setting <- function(name, default) as.numeric(Sys.getenv(name, default))

# Fills `y` a block at a time, so that making it needs no more memory than holding it.
fill_targets <- function(y, signal) {
  for (columns in split(seq_len(ncol(y)), (seq_len(ncol(y)) - 1) %/% 1000)) {
    slopes <- matrix(stats::runif(ncol(signal) * length(columns), -0.3, 0.3), ncol(signal))
    y[, columns] <- signal %*% slopes + stats::runif(nrow(y) * length(columns), -1.7, 1.7)
  }
  y
}

whole_brain <- function() {
  d <- simulate_brain(setting("TARGETS", 85000))
  fit <- NULL
  found <- measure(function() {
    fit <<- group_ridge_cv(d$x, d$y, cv = rep(1:12, each = 300), control = quiet)
  })
  report(paste(ncol(d$y), "targets"), c(
    found,
    dual_coefs_mb = 8 * length(d$y) / 1e6, validation = mean(fit$cv_score),
    candidates = length(unique(fit$penalties$candidate))
  ))
}

file_matrix <- function(rows, columns, folder, name) {
  bigmemory::filebacked.big.matrix(
    rows, columns,
    backingpath = folder, backingfile = name, descriptorfile = paste0(name, ".desc")
  )
}

# The time per target of `stored` against that of its first 100,000 in memory. R's own memory is
# its heap at the fullest; the file's pages belong to the system's cache.
compare_stored <- function(label, x, stored, coefs = NULL) {
  held <- as.matrix(stored[, seq_len(min(ncol(stored), 1e5))])
  in_memory <- seconds_of(function() ridge_cv(x, held, control = quiet)) / ncol(held)
  rm(held)
  control <- ridge_control(progress = FALSE, coef_into = coefs)
  gc(reset = TRUE)
  found <- measure(function() ridge_cv(x, stored, control = control))
  ratio <- found$seconds / ncol(stored) / in_memory
  found <- c(found, heap_mb = sum(gc()[, 6]), ratio = ratio)
  report(paste0(label, ", ", ncol(x), " features"), found)
}

on_disk <- function() {
  folder <- withr::local_tempdir()
  x <- quick_data(2000, 500, 1)$x
  fill_targets(file_matrix(2000, 375000, folder, "y"), x[, 1:5])
  for (p in c(500, 100, 10)) {
    y <- bigmemory::attach.big.matrix(file.path(folder, "y.desc"))
    coefs <- file_matrix(p, ncol(y), folder, paste0("coefs", p))
    compare_stored("6 GB of targets", x[, seq_len(p)], y, coefs)
  }
}

# The last chunks are those that HDF5Array would choose for the 6 GB matrix.
in_hdf5 <- function() {
  path <- withr::local_tempfile()
  x <- quick_data(2000, 500, 1)$x
  y <- fill_targets(matrix(0, 2000, 41079), x[, 1:5])
  layouts <- list(
    "HDF5, no chunks" = list(chunkdim = 0, level = 0),
    "HDF5, gzip by columns" = list(chunkdim = c(2000, 100)),
    "HDF5, gzip in default chunks" = list(chunkdim = c(73, 13693))
  )
  for (label in names(layouts)) {
    do.call(HDF5Array::writeHDF5Array, c(list(y, path, label), layouts[[label]]))
  }
  rm(y)
  for (label in names(layouts)) {
    for (p in c(500, 100)) compare_stored(label, x[, seq_len(p)], HDF5Array::HDF5Array(path, label))
  }
}

past_32_bits <- function() {
  x <- quick_data(3600, 3, 1)$x
  y <- matrix(0L, 3600, 600000)
  last <- ncol(y) - 2:0
  y[, last] <- as.integer(round(x %*% diag(1:3) + stats::rnorm(3600 * 3)))
  y[[7, ncol(y)]] <- NA
  fit <- ridge_cv(x, y, control = quiet)
  alone <- ridge_cv(x, y[, last], control = quiet)
  elements <- length(y)
  report("targets past 2^31 elements", list(
    elements = elements, coef_gap = max(abs(coef(fit, targets = last) - coef(alone))),
    score_gap = max(abs(fit$cv_score[last] - alone$cv_score))
  ))
}

# One single-threaded worker and two: on a job that does little with each target, in memory and in
# files, and on a search. `own` is the calling process's time with two, which no worker can share.
on_workers <- function() {
  folder <- withr::local_tempdir()
  d <- quick_data(1000, 3000, 85000)
  control <- ridge_control(progress = FALSE, parallel = TRUE, threads = 1)
  compare <- function(label, run) {
    seconds <- vapply(c(one = 1, two = 2), function(workers) {
      old <- future::plan(future::cluster, workers = workers)
      on.exit(future::plan(old))
      ridge_cv(d$x[, 1:2], file_matrix(1000, 2, folder, basename(tempfile())), control = control)
      taken <- system.time(run())
      c(taken[["elapsed"]], taken[["user.self"]] + taken[["sys.self"]])
    }, c(0, 0))
    report(label, c(seconds[1, ], ratio = seconds[[1, 1]] / seconds[[1, 2]], own = seconds[[2, 2]]))
  }
  for (targets in c(3000, 85000)) {
    y <- d$y[, seq_len(targets)]
    compare(paste(targets, "targets in memory"), function() ridge_cv(d$x, y, control = control))
  }
  stored <- file_matrix(1000, ncol(y), folder, "y")
  stored[, ] <- y
  filing <- control
  filing$coef_into <- file_matrix(1000, ncol(y), folder, "coefs")
  compare("85000 targets in files", function() ridge_cv(d$x, stored, control = filing))
  spaces <- list(d$x[, 1:1000], d$x[, -(1:1000)])
  y <- d$y[, 1:30000]
  compare("30000 targets, two spaces", function() group_ridge_cv(spaces, y, control = control))
}

# Resident memory beyond the inputs and the result, when `memory` is 32 MB and an integer y would
# take 320 MB as doubles.
within_bound <- function() {
  control <- ridge_control(progress = FALSE, memory = 32e6)
  folder <- withr::local_tempdir()
  y <- matrix(sample(-9:9, 400 * 1e5, replace = TRUE), 400)
  beyond_result <- function(label, run) {
    result <- NULL
    found <- measure(function() result <<- run())
    own <- if (is.list(result)) result[setdiff(names(result), c("x", "y"))] else result
    size <- as.double(utils::object.size(own)) / 1e6
    report(label, list(seconds = found$seconds, beyond_mb = found$peak_mb - size))
    result
  }
  for (p in c(20, 500)) {
    x <- replicate(2, quick_data(400, p, 1)$x, simplify = FALSE)
    tuned <- function(...) function() group_ridge_cv(x, y, ..., control = control)
    label <- function(text) paste0(p, " columns a space: ", text)
    beyond_result(label("ridge_fit"), function() ridge_fit(x[[1]], y, 1, control = control))
    beyond_result(label("ridge_cv"), function() ridge_cv(x[[1]], y, control = control))
    beyond_result(label("pooled"), tuned(search = search_random(3), per_target = FALSE))
    fit <- beyond_result(label("adaptive"), tuned())
    beyond_result(label("predict"), function() predict(fit, x))
    beyond_result(label("model_score"), function() model_score(fit, x, y, split = TRUE))
    beyond_result(label("coef"), function() coef(fit))
    beyond_result(label("residuals"), function() residuals(fit))
    beyond_result(label("cv_predict"), function() cv_predict(fit))
    filing <- control
    filing$coef_into <- file_matrix(min(p, nrow(y)), ncol(y), folder, paste0("coefs", p))
    beyond_result(label("coef_into"), function() ridge_fit(x[[1]], y, 1, control = filing))
  }
}

million_rows <- function() {
  x <- simulate_views(1e6, 10)$x
  report(
    "a million rows, 500 inducing points",
    measure(function() gp_cca_fit(x, 2, n_inducing = 500, control = quiet))
  )
}

run_sections(list(
  brain = whole_brain,
  disk = on_disk,
  hdf5 = in_hdf5,
  bound = within_bound,
  index = past_32_bits,
  workers = on_workers,
  cca = million_rows
))
