# With so little memory, no file in these tests is held whole.
streaming <- ridge_control(memory = 2e4, progress = FALSE)

for (name in c(estimator_names, "ridge_reml")) {
  test_that(paste(name, "gives on a file what it gives on its matrix"), {
    for (seed in 1:4) {
      set.seed(seed + 10 * nchar(name))
      n <- pick(40, 61)
      gappy <- chance(0.6)
      x <- draw_genotypes(n + 12, if (seed %% 2 == 0) 10 else 130, 0.05 * gappy)
      rows <- if (chance(0.5)) sample(n + 12) else seq_len(n + 12)
      x <- complete_rows(x, rows[-seq_len(n)])
      stored <- stored_features(file_containers[[pick("bed", "big")]](x), "x")
      form <- (if (gappy) impute_mean(stored) else stored)[rows, ]
      memory <- pick(16, 16, 16, 1e4) * length(x)
      control <- ridge_control(memory, threads = pick(1, 2), progress = FALSE)
      expect_random_case_matches(name, form, plain_imputed(x)[rows, ], n, control = control)
    }
  })
}

for (kind in names(file_containers)) {
  test_that(paste("a", kind, "file is taken as it is, tall or wide, and survives saving"), {
    set.seed(1)
    for (shape in list(c(70, 12), c(20, 60))) {
      x <- draw_genotypes(shape[[1]], shape[[2]])
      y <- x[, 1:2] + rnorm(2 * nrow(x))
      stored <- file_containers[[kind]](x)
      expected <- ridge_cv(x, y, scale = TRUE)
      fit <- ridge_cv(stored, y, scale = TRUE, control = streaming)
      expect_true(is_in_file(fit$x[[1]]))
      fit <- unserialize(serialize(fit, NULL))
      expect_same_fit(fit, expected)
      expect_equal(reliability(fit), reliability(expected))
      backwards <- file_containers[[kind]](x[, rev(colnames(x))])
      expect_equal(predict(fit, backwards), fitted(expected))
      expect_true(is_in_file(new_rows(fit, backwards, NULL)$spaces[[1]]))
      expect_equal(fitted(kernel_ridge_fit(stored, y, 1)), fitted(kernel_ridge_fit(x, y, 1)))
    }
  })
}

test_that("rows of a big.matrix are read in any order, near each other or far apart", {
  set.seed(1)
  x <- matrix(rnorm(9000 * 3), 9000)
  for (separated in c(FALSE, TRUE)) {
    big <- local_big_matrix(x, separated = separated)
    stored <- stored_features(big, "x")
    for (rows in list(sample(9000), c(8999, 3, 3, 5000, 4), 17:40, 9000, integer())) {
      expect_identical(as.matrix(stored[rows, 3:2, drop = FALSE]), x[rows, 3:2, drop = FALSE])
    }
  }
  part <- bigmemory::sub.big.matrix(local_big_matrix(x), 11, 8000, 2, 3)
  expect_identical(as.matrix(stored_features(part, "x")[c(7000, 1), ]), x[c(7010, 11), 2:3])
})

test_that("a wide file is read three times for a fit, in whole columns", {
  set.seed(1)
  x <- draw_genotypes(40, 600, 0.05)
  # Twins keep the search for repeated rows going to the last column.
  x[2, ] <- x[1, ]
  y <- rnorm(40)
  bed <- local_bed(x)
  read <- blocks_read(x, fit <- ridge_reml(impute_mean(bed), y, control = streaming))
  expect_identical(read$passes, 3)
  expect_identical(unique(read$rows), 40)
  expect_identical(blocks_read(x, coef(fit))$passes, 1)
  expect_identical(blocks_read(x, predict(fit, bed))$passes, 2)
  expect_identical(blocks_read(x, variance_components(fit))$passes, 0)

  halves <- rep(1:2, each = 300)
  read <- blocks_read(x, {
    group_ridge_cv(impute_mean(bed), y, groups = halves, control = ridge_control(memory = 5e5))
  })
  expect_lt(read$passes, 3.1)
  expect_lt(sum(read$rows < 40), 20)
})

test_that("the dual's design holds nothing that would keep its tasks on one thread", {
  set.seed(1)
  bed <- local_bed(draw_genotypes(40, 300))
  design_of <- function(groups) {
    add_design(new_problem(
      "group_ridge_fit", bed, rnorm(40), TRUE, NULL, NULL, FALSE, streaming,
      groups = groups, several = TRUE
    ))$design
  }
  design <- design_of(rep(1:2, c(3, 297)))
  expect_null(design$pairs)
  expect_true(is.matrix(design$grams[[1]]$right))
  expect_true(is.matrix(design$grams[[2]]))
})

test_that("a tall file is read in blocks of rows, with threads and many targets", {
  set.seed(1)
  x <- draw_genotypes(3000, 40)
  y <- x[, rep(1:40, 5)] + rnorm(3000 * 200)
  y[1:3, 1:3][diag(3) == 1] <- NA
  bed <- local_bed(x)
  control <- ridge_control(memory = 3e6, threads = 2)
  read <- blocks_read(x, fit <- ridge_cv(bed, y, control = control))
  expect_true(fit$primal)
  expect_lt(max(read$rows * read$columns), length(x))
  expect_same_fit(fit, ridge_cv(x, y))
})

test_that("nested_cv(), tests and partitions give on a file what they give on its matrix", {
  set.seed(1)
  for (p in c(12, 90)) {
    x <- draw_genotypes(60, p, 0.05)
    y <- plain_imputed(x)[, 1:2] + rnorm(120)
    results <- function(x, ...) {
      groups <- rep(c("one", "two"), each = p / 2)
      nested <- nested_cv(ridge_reml, x, y, groups = groups, outer = 3, ...)
      fit <- group_ridge_cv(x[1:40, ], y[1:40, ], groups = groups, ...)
      set.seed(2)
      list(
        nested$predictions, as.data.frame(partition_variance(nested)),
        nested_cv(ridge_cv, x, y, scale = TRUE, outer = 3, ...)$predictions,
        as.data.frame(partition_variance(fit, x[41:60, ], y[41:60, ])),
        as.data.frame(permutation_test(fit, x[41:60, ], y[41:60, ], block = 1, n = 50))
      )
    }
    found <- results(impute_mean(local_bed(x)), control = streaming)
    expect_equal(found, results(plain_imputed(x)), tolerance = 1e-6)
  }
})

test_that("workers and new sessions attach the file for themselves", {
  skip_if_not_installed("future")
  skip_if_not_installed("callr")
  skip_unless_installed_copy()
  set.seed(1)
  withr::defer(future::plan("sequential"))
  future::plan("multisession", workers = 2)
  for (p in c(15, 90)) {
    x <- draw_genotypes(60, p, 0.05)
    y <- plain_imputed(x)[, 1:4] + rnorm(240)
    bed <- local_bed(x)
    control <- ridge_control(memory = 2e4, progress = FALSE, parallel = TRUE)
    fit <- ridge_cv(impute_mean(bed), y, control = control)
    expect_same_fit(fit, ridge_cv(plain_imputed(x), y))
  }
  use <- function(fit, bed) {
    loadNamespace("manyridge")
    list(stats::fitted(fit), stats::predict(fit, bed))
  }
  expect_equal(callr::r(use, list(fit, bed)), rep(list(fitted(fit)), 2))
})

test_that("a file that has changed, shrunk or gone is named", {
  set.seed(1)
  for (p in c(15, 90)) {
    x <- draw_genotypes(60, p)
    bed <- local_bed(x)
    y <- x[, 1] + rnorm(60)
    fit <- ridge_cv(bed, y, control = streaming)
    imputed <- impute_mean(bed)
    halves <- rep_len(1:2, p)
    nested <- nested_cv(ridge_reml, bed, y, groups = halves, outer = 2, control = streaming)
    before <- fitted(fit)
    expect_all_refused <- function(pattern) {
      expect_refusal(fitted(fit), "storage", pattern)
      expect_refusal(cv_predict(fit), "storage", pattern)
      expect_refusal(reliability(fit, x[1:2, ]), "storage", pattern)
      expect_refusal(ridge_cv(imputed, y, control = streaming), "storage", pattern)
      expect_refusal(partition_variance(nested), "storage", pattern)
      if (fit$primal) expect_equal(predict(fit, x), before)
      if (!fit$primal) expect_refusal(coef(fit), "storage", pattern)
    }
    write_bed(replace(x, 437, (x[437] + 1L) %% 3L), bed@path)
    expect_all_refused("have changed.*calls.bed")
    write_bed(x[, 1:3], bed@path)
    expect_all_refused("calls.bed")
    expect_refusal(ridge_cv(bed, y), "storage", "calls.bed")
    unlink(bed@path)
    expect_all_refused("is missing.*calls.bed")
    write_bed(x, bed@path)
    expect_identical(fitted(fit), before)
  }
})

test_that("a big.matrix or HDF5 file that has changed or gone is named", {
  set.seed(1)
  x <- draw_genotypes(20, 50)
  big <- local_big_matrix(x)
  fit <- ridge_fit(big, rnorm(20), 1)
  big[3, 41] <- 7
  expect_refusal(coef(fit), "storage", "have changed.*values.bin")
  hdf5 <- local_hdf5(x)
  fit <- ridge_fit(hdf5, rnorm(20), 1)
  unlink(hdf5@seed@filepath)
  expect_refusal(coef(fit), "storage", basename(hdf5@seed@filepath), fixed = TRUE)
})

test_that("a relative path must still lead to the file that was attached", {
  set.seed(1)
  x <- draw_genotypes(20, 30)
  first <- local_bed(x)
  second <- local_bed(2L - x)
  withr::local_dir(dirname(first@path))
  relative <- suppressMessages(BEDMatrix::BEDMatrix("calls.bed"))
  fit <- ridge_fit(relative, rnorm(20), 1)
  before <- coef(fit)
  withr::local_dir(dirname(second@path))
  expect_identical(coef(fit), before)
  expect_refusal(ridge_fit(relative, rnorm(20), 1), "storage", "is not the file")
})

test_that("coefficients are not written over aligned or imputed features", {
  big <- local_big_matrix(with_names(diag(3), letters[1:3], NULL))
  control <- ridge_control(coef_into = big)
  expect_refusal(ridge_fit(impute_mean(big), diag(3), 1, control = control), "storage", "holds")
})
