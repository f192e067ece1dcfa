# A copy of the matrix `x` in a file, which is removed when the calling test ends.
local_big_matrix <- function(x, type = "double", ..., env = parent.frame()) {
  testthat::skip_if_not_installed("bigmemory")
  folder <- withr::local_tempdir(.local_envir = env)
  stored <- bigmemory::filebacked.big.matrix(
    nrow(x), ncol(x), type, ...,
    dimnames = dimnames(x), backingfile = "values.bin", descriptorfile = "values.desc",
    backingpath = folder
  )
  withr::local_options(bigmemory.typecast.warning = FALSE)
  stored[, ] <- x
  stored
}

# A copy of the double matrix `x` in a big.matrix that has no file.
unfiled_big_matrix <- function(x, ...) {
  stored <- bigmemory::big.matrix(nrow(x), ncol(x), dimnames = dimnames(x), ...)
  stored[, ] <- x
  stored
}

big_matrix_path <- function(x) file.path(bigmemory::dir.name(x), bigmemory::file.name(x))

local_hdf5 <- function(x, ..., env = parent.frame()) {
  testthat::skip_if_not_installed("HDF5Array")
  path <- withr::local_tempfile(fileext = ".h5", .local_envir = env)
  HDF5Array::writeHDF5Array(x, path, "y", with.dimnames = TRUE, ...)
}

# `simulate_data()` with `count` targets, some with gaps.
many_targets <- function(n, p, count = 12) {
  data <- simulate_data(n, p)
  noise <- withr::with_seed(3, stats::rnorm(n * count))
  data$y <- data$y[, rep_len(1:3, count)] + noise * rep(1:4 / 4, each = n, length.out = n * count)
  colnames(data$y) <- paste0("t", seq_len(count))
  data$y[cbind(c(2, 3, 3, 11), c(2, 2, 5, count))] <- NA
  data
}

# Fits that between them take every route from R into the engine, as functions of `x`, `y` and more
# arguments.
engine_routes <- local({
  route <- function(name, ...) {
    fixed <- list(...)
    function(x, y, ...) withr::with_seed(1, do.call(fit_with, c(list(name, x, y, ...), fixed)))
  }
  list(
    fixed = function(x, y, ...) {
      fit_with("weighted_kernel_ridge_fit", x, y, deltas = matrix(sin(1:(2 * ncol(y))), 2), ...)
    },
    tuned = route("ridge_cv"),
    pooled = route("kernel_ridge_cv", per_target = FALSE, rule = "one_se"),
    adaptive = route("group_ridge_cv"),
    pooled_adaptive = route("multiple_kernel_ridge_cv", per_target = FALSE),
    random = route("group_ridge_cv", search = search_random(4), metric = "correlation"),
    gradient = route("group_ridge_cv", search = search_gradient(search_random(3), tol = 1e-3)),
    pooled_gradient = route(
      "group_ridge_cv",
      search = search_gradient(c(0, 0), tol = 1e-2), per_target = FALSE
    )
  )
})

in_blocks <- ridge_control(memory = 8000)

# A fit on `stored` answers every method as the fit on the matrix `y` does.
expect_as_in_memory <- function(x, stored, y, control = in_blocks, name = "ridge_cv") {
  expected <- fit_with(name, x, y)
  fit <- fit_with(name, x, stored, control = control)
  expect_same_fit(fit, expected)
  results <- function(fit, y) {
    list(
      residuals(fit), cv_predict(fit, 3:2), predict(fit, x, TRUE), coef(fit, "dual"),
      model_score(fit, x, y, split = TRUE), summary(fit)$shares, predict(fit, x, targets = 0[0])
    )
  }
  testthat::expect_equal(results(fit, stored), results(expected, y))
}

# Workers and new processes can load only an installed package.
skip_unless_installed_copy <- function() {
  installed <- file.exists(file.path(getNamespaceInfo("manyridge", "path"), "Meta", "package.rds"))
  testthat::skip_if_not(installed, "manyridge is loaded from its sources")
}

# The bytes of each large R vector that `code` allocates.
allocations <- function(code) {
  testthat::skip_if_not(capabilities("profmem"))
  log <- withr::local_tempfile()
  utils::Rprofmem(log, threshold = 1e4)
  withr::defer(utils::Rprofmem(NULL))
  force(code)
  utils::Rprofmem(NULL)
  as.double(sub(" *:.*", "", grep("^[0-9]", readLines(log), value = TRUE)))
}
