test_that("a big.matrix of any type, in a file or not, is as the matrix", {
  data <- many_targets(30, 4)
  y <- abs(round(4 * data$y))
  for (type in c("char", "short", "integer", "float", "double")) {
    expect_as_in_memory(data$x, local_big_matrix(y, type), y)
  }
  expect_as_in_memory(data$x, local_big_matrix(y, separated = TRUE), y)
  bytes <- matrix(as.raw(y[, 6:9]), 30)
  expect_as_in_memory(data$x, local_big_matrix(bytes, "raw"), unname(y[, 6:9]))
  for (shared in c(TRUE, FALSE)) {
    fit <- ridge_cv(data$x, unfiled_big_matrix(y, shared = shared), control = in_blocks)
    expect_same_fit(fit, ridge_cv(data$x, y))
    expect_refusal(residuals(fit), "no_data")
  }
  expect_same_fit(ridge_cv(local_big_matrix(data$x), y), ridge_cv(data$x, y))
})

test_that("any part of a file is read as bigmemory reads the whole", {
  withr::local_seed(1)
  for (type in c("char", "short", "integer", "float", "double")) {
    for (separated in c(FALSE, TRUE)) {
      # Enough values for several tasks on several threads.
      values <- matrix(sample(c(-127:127, NA), 6e5, replace = TRUE), 2e4)
      stored <- local_big_matrix(values, type, separated = separated)
      for (rows in list(1:2e4, 3:19990)) {
        part <- bigmemory::sub.big.matrix(stored, min(rows), max(rows), 2, 29)
        store <- as_store(part, "y")
        columns <- c(sample(28, 5), 4:25, 25)
        expected <- values[rows, columns + 1] + 0
        expect_true(identical(read_store(store, columns), expected))
        job <- new_job(ridge_control(threads = 2))
        sums <- column_checksums(store_source(subset_store(store, columns)), dim(expected), job)
        expect_identical(sums, column_checksums(expected, dim(expected), job))
      }
    }
  }
})

test_that("floats that were never set are missing", {
  data <- many_targets(30, 4)
  y <- replace(round(4 * data$y), 41:50, NA)
  withr::local_options(bigmemory.typecast.warning = FALSE)
  for (folder in list(NULL, withr::local_tempdir())) {
    skip_if_not_installed("bigmemory")
    stored <- bigmemory::big.matrix(
      30, 12, "float",
      init = NA, dimnames = dimnames(y), backingpath = folder,
      backingfile = if (!is.null(folder)) "y", descriptorfile = if (!is.null(folder)) "y.desc"
    )
    for (j in 1:12) stored[which(!is.na(y[, j])), j] <- y[!is.na(y[, j]), j]
    expect_same_fit(ridge_cv(data$x, stored), ridge_cv(data$x, y))
    expect_refusal(ridge_cv(stored, data$x), "missing")
  }
})

test_that("a sub.big.matrix is read, and written, at its own rows and columns", {
  data <- many_targets(30, 4)
  part <- bigmemory::sub.big.matrix(local_big_matrix(data$y), 3, 28, 4, 9)
  whole <- local_big_matrix(matrix(-1, 7, 9))
  control <- ridge_control(memory = 8000, coef_into = bigmemory::sub.big.matrix(whole, 2, 5, 3, 8))
  expect_as_in_memory(data$x[3:28, ], part, data$y[3:28, 4:9], control)
  expect_identical(whole[, ] != -1, outer(1:7 %in% 2:5, 1:9 %in% 3:8, `&`))
})

test_that("coefficients in a file serve every method, and targets with no rows", {
  for (data in list(many_targets(30, 4), many_targets(20, 26))) {
    coefs <- local_big_matrix(matrix(0, min(dim(data$x)), 12))
    control <- ridge_control(memory = 4000, coef_into = coefs)
    expect_as_in_memory(data$x, data$y, data$y, control, "group_ridge_cv")
    data$y[, c(1, 7)] <- NA
    fit <- with_one_warning("empty_target", ridge_fit(data$x, data$y, 1, control = control))
    expect_identical(which(is.na(colSums(coefs[, ]))), c(1L, 7L))
    expect_equal(coef(fit)[, -c(1, 7)], coef(ridge_fit(data$x, data$y[, -c(1, 7)], 1)))
  }
})

test_that("a fit does not use coefficients that are overwritten, truncated or missing", {
  skip_on_os("windows")
  data <- many_targets(30, 4)
  coefs <- local_big_matrix(matrix(0, 4, 12))
  first <- ridge_fit(data$x, data$y, 1, control = ridge_control(coef_into = coefs))
  second <- ridge_fit(data$x, data$y, 2, control = ridge_control(coef_into = coefs))
  expect_refusal(predict(first, data$new), "storage", "have changed")
  expected <- predict(second, data$new)
  path <- big_matrix_path(coefs)
  file.rename(path, paste0(path, ".moved"))
  expect_refusal(predict(second, data$new), "storage", "missing.*values.bin")
  expect_output(print(summary(second)), "12 targets")
  writeBin(1, path)
  expect_refusal(coef(second), "storage", "truncated")
  file.rename(paste0(path, ".moved"), path)
  expect_identical(predict(second, data$new), expected)
})

test_that("saved fits find their files in a new process", {
  skip_unless_installed_copy()
  skip_if_not_installed("callr")
  data <- many_targets(20, 26)
  coefs <- local_big_matrix(matrix(0, 20, 12))
  control <- ridge_control(coef_into = coefs)
  fits <- list(ridge_cv(data$x, local_big_matrix(data$y), control = control))
  # The new process has yet to load the package that the class of y comes from.
  if (requireNamespace("Matrix", quietly = TRUE)) {
    fits[[2]] <- ridge_cv(data$x, Matrix::Matrix(data$y))
  }
  path <- withr::local_tempfile()
  saveRDS(fits, path)
  found <- callr::r(function(path) {
    loadNamespace("manyridge")
    lapply(readRDS(path), stats::residuals)
  }, list(path))
  expect_equal(found, rep(list(residuals(ridge_cv(data$x, data$y))), length(fits)))
})

test_that("a file that cannot be read or written gives the system's reason", {
  skip_on_os("windows")
  data <- many_targets(30, 4)
  spoiled <- function(x) {
    unlink(big_matrix_path(x))
    dir.create(big_matrix_path(x))
    x
  }
  y <- local_big_matrix(data$y)
  expect_refusal(ridge_cv(data$x, spoiled(y)), "storage", "Could not read `y`.*directory")
  coefs <- local_big_matrix(matrix(0, 30, 12))
  spoiling <- function(a, b) {
    if (!dir.exists(big_matrix_path(coefs))) spoiled(coefs)
    tcrossprod(a, b)
  }
  expect_refusal(
    kernel_ridge_cv(data$x, data$y, kernel = spoiling, control = ridge_control(coef_into = coefs)),
    "storage", "Could not write.*directory"
  )
  separated <- local_big_matrix(data$y, separated = TRUE)
  unlink(paste0(big_matrix_path(separated), "_column_7"))
  expect_refusal(ridge_cv(data$x, separated), "storage", "missing.*_column_7")
})

test_that("another file at the same path is neither read nor overwritten", {
  data <- many_targets(30, 4)
  attach_in <- function(x) {
    withr::with_dir(bigmemory::dir.name(x), bigmemory::attach.big.matrix("values.desc"))
  }
  first <- local_big_matrix(data$y)
  second <- local_big_matrix(data$y + 1)
  coefs <- local_big_matrix(matrix(0, 4, 12))
  withr::local_dir(bigmemory::dir.name(second))
  expect_refusal(ridge_cv(data$x, attach_in(first)), "storage", "not the file that `y`")
  control <- ridge_control(coef_into = attach_in(coefs))
  expect_refusal(ridge_cv(data$x, data$y, control = control), "storage", "not the file")
  expect_equal(second[, ], data$y + 1)
  expect_same_fit(ridge_cv(data$x, attach_in(second)), ridge_cv(data$x, data$y + 1))
})
