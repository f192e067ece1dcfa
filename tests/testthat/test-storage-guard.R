# Everything that reads the training targets of a fit of two spaces.
target_readers <- list(
  residuals, cv_predict, function(fit) cv_predict(fit, 3:2), function(fit) coef(fit, "dual"),
  function(fit) summary(fit)$shares
)
read_targets <- function(fit) lapply(target_readers, function(reader) reader(fit))

# `change` alters `y`, after which the fit still predicts but refuses to read it.
expect_change_noticed <- function(x, y, change) {
  fit <- fit_with("group_ridge_cv", x, y, control = in_blocks)
  before <- predict(fit)
  read_targets(fit)
  force(change)
  for (reader in target_readers) expect_refusal(reader(fit), "storage", "`y` have changed")
  expect_identical(predict(fit), before)
}

test_that("a checksum depends on every value and its row, and not on how they are stored", {
  sums <- function(x) column_checksums(x, dim(x), new_job())
  values <- c(0, 1, -1, 2, NA, 2^20, 7)
  swaps <- apply(utils::combn(7, 2), 2, function(rows) replace(values, rows, values[rev(rows)]))
  nudged <- values + diag(pmax(abs(values), 1, na.rm = TRUE) * 2^-52)[, -5]
  expect_false(anyDuplicated(sums(cbind(values, -values, swaps, nudged))) > 0)
  expect_identical(sums(matrix(as.integer(values))), sums(matrix(values)))
  expect_identical(sums(matrix(replace(values, c(1, 5), c(-0, NaN)))), sums(matrix(values)))
  # Saved fits hold these numbers.
  expect_identical(sums(matrix(values)), 2222909306275108)
})

test_that("a fit notices that the file of its targets was rewritten", {
  data <- many_targets(30, 4)
  y <- local_big_matrix(data$y)
  expect_change_noticed(data$x, y, y[17, 3] <- y[17, 3] * (1 + 1e-15))
  expect_change_noticed(data$x, y, y[14:15, ] <- y[15:14, ])
  y <- local_hdf5(data$y)
  expect_change_noticed(data$x, y, {
    unlink(y@seed@filepath)
    HDF5Array::writeHDF5Array(replace(data$y, 77, 0), y@seed@filepath, "y")
  })
  y <- local_hdf5(data$y)
  fit <- ridge_cv(data$x, y)
  unlink(y@seed@filepath)
  for (reader in target_readers[1:4]) expect_refusal(reader(fit), "storage", "Could not read")
  expect_refusal(ridge_cv(data$x, y), "storage", "Could not read")
})

test_that("a fit notices a data.table's new values, and ignores its new layout", {
  skip_if_not_installed("data.table")
  data <- many_targets(30, 4)
  y <- data.table::as.data.table(data$y)
  expect_change_noticed(data$x, y, data.table::set(y, 17L, 3L, 0))
  expect_change_noticed(data$x, y, data.table::setkeyv(y, "t1"))
  fit <- fit_with("group_ridge_cv", data$x, y, cv = 5)
  before <- unserialize(serialize(read_targets(fit), NULL))
  data.table::setnames(y, "t2", "other")
  data.table::setcolorder(y, 12:1)
  data.table::set(y, j = "t3", value = NULL)
  expect_identical(read_targets(fit), before)
})

test_that("a change to any one coefficient in a file is noticed", {
  data <- many_targets(30, 9)
  coefs <- local_big_matrix(matrix(0, 9, 12))
  fit <- ridge_fit(data$x, data$y, 1, control = ridge_control(memory = 1, coef_into = coefs))
  before <- coef(fit)
  for (row in 1:9) {
    coefs[row, 5] <- -coefs[row, 5]
    expect_refusal(coef(fit), "storage", "coefficients.*have changed")
    coefs[row, 5] <- -coefs[row, 5]
  }
  expect_identical(coef(fit), before)

  # This is how format 1 knew its coefficients.
  fit$coefs$checksums <- NULL
  fit$coefs$marks <- coefs[c(1, 4, 6, 9), ]
  expect_identical(coef(fit, targets = 5:4), before[, 5:4])
  coefs[4, 5] <- 0
  expect_refusal(coef(fit), "storage", "coefficients.*have changed")
})

test_that("coef_into never overwrites an input", {
  values <- matrix(1 + sin(1:8)^2)
  x <- simulate_data(8, 10)$x
  for (separated in c(FALSE, TRUE)) {
    held <- local_big_matrix(cbind(values, values), separated = separated)
    input <- bigmemory::sub.big.matrix(held, lastCol = 1)
    control <- ridge_control(coef_into = bigmemory::sub.big.matrix(held, firstCol = 2))
    expect_spared <- function(arg, x, y, ...) {
      pattern <- paste0("file that holds `", arg, "`")
      expect_refusal(group_ridge_fit(x, y, 1, ..., control = control), "storage", pattern)
    }
    expect_spared("x", list(x, input), values)
    expect_spared("y", x, input)
    expect_spared("covariates", x, values, covariates = input)
    expect_spared("weights", x, values, weights = input)
    expect_identical(held[, ], cbind(values, values))
  }
})

test_that("nor does it through a link", {
  skip_on_os("windows")
  data <- many_targets(12, 14)
  y <- local_big_matrix(data$y)
  for (link in list(file.symlink, file.link)) {
    folder <- withr::local_tempdir()
    link(big_matrix_path(y), file.path(folder, "values.bin"))
    description <- bigmemory::describe(y)
    description@description$dirname <- paste0(folder, "/")
    control <- ridge_control(coef_into = bigmemory::attach.big.matrix(description))
    expect_refusal(ridge_fit(data$x, y, 1, control = control), "storage", "file that holds `y`")
  }
  expect_identical(y[, ], data$y)
  stored <- local_hdf5(data$y)
  expect_identical(input_files(list(2 * stored[, 1:2]), "x"), stored@seed@filepath)
})

test_that("a classed matrix has the same values in a store as when it is converted whole", {
  registerS3method("as.matrix", "tenths", function(x, ...) unclass(x) / 10)
  registerS3method("as.double", "tenths", function(x, ...) as.vector(unclass(x)) / 10)
  registerS3method("is.na", "coded", function(x) unclass(x) == 3)
  values <- matrix(as.double(1:12), 4, dimnames = list(NULL, letters[1:3]))
  for (y in list(structure(values, class = "tenths"), structure(values, class = "coded"),
                 stats::ts(values), I(values))) {
    expect_equal(read_store(as_store(y, "y"), 3:1), as_numeric_matrix(y, "y")[, 3:1])
  }
})
