for (name in c(estimator_names, "ridge_reml")) {
  test_that(paste(name, "gives on imputed features what it gives on their matrix"), {
    for (seed in 1:4) {
      set.seed(seed + 10 * nchar(name))
      x <- complete_rows(draw_genotypes(52, if (seed %% 2 == 0) 6 else 90, 0.1), 41:52)
      if (chance(0.5)) x <- x * 1.5 + 10
      expect_random_case_matches(name, impute_mean(x), plain_imputed(x), 40)
    }
  })
}

in_containers <- function(x, env = parent.frame()) {
  skip_if_not_installed("Matrix")
  c(
    list(matrix = x, frame = as.data.frame(x), sparse = Matrix::Matrix(x, sparse = TRUE)),
    lapply(file_containers, function(make) make(x, env))
  )
}

test_that("every container stands for the filled matrix, and is indexed as that is", {
  set.seed(1)
  x <- draw_genotypes(12, 5, 0.2)
  x[, 2] <- NA
  filled <- plain_imputed(x)
  expect_true(all(filled[, 2] == 0))
  for (given in in_containers(x)) {
    imputed <- impute_mean(given)
    expect_equal(as.matrix(imputed), filled)
    expect_equal(as.matrix(imputed[c(9, 2, 2), -1]), filled[c(9, 2, 2), -1])
    expect_equal(imputed["id3", ], filled["id3", ])
    expect_identical(impute_mean(imputed), imputed)
    expect_output(print(imputed), "mean-imputed features.*12 rows by 5 columns")
    expect_equal(add_delays(imputed, 0:1), add_delays(filled, 0:1))
  }
})

test_that("new rows get the training means, bare or wrapped", {
  set.seed(1)
  for (p in c(6, 40)) {
    x <- draw_genotypes(30, p, 0.1)
    x[, 2] <- NA
    new <- draw_genotypes(7, p, 0.3)
    y <- rnorm(30)
    groups <- rep_len(c("a", "b"), p)
    expected <- group_ridge_fit(plain_imputed(x), y, 1, groups = groups)
    expected <- predict(expected, plain_imputed(new, x))
    fits <- lapply(in_containers(x)[c("matrix", "sparse", "bed")], function(given) {
      group_ridge_fit(impute_mean(given), y, 1, groups = groups)
    })
    for (fit in fits) {
      for (given in in_containers(new[, p:1])) {
        expect_equal(without_allele_warning(predict(fit, given)), expected)
        expect_equal(without_allele_warning(predict(fit, impute_mean(given))), expected)
      }
      by_space <- list(b = new[, groups == "b"], a = new[, groups == "a"])
      expect_equal(predict(fit, by_space), expected)
      expect_equal(predict(fit, new[1, ]), expected[[1]])
      expect_refusal(predict(fit, unname(new[, -1])), "shape", "columns")
    }
  }
})

test_that("new rows get the training means when only they are wrapped", {
  set.seed(1)
  for (p in c(6, 40)) {
    x <- draw_genotypes(30, p)
    new <- draw_genotypes(7, p, 0.3)
    fit <- ridge_fit(x, rnorm(30), 1, intercept = FALSE, control = ridge_control(keep_data = FALSE))
    expect_equal(predict(fit, impute_mean(new)), predict(fit, plain_imputed(new, x)))
    expect_identical(is.na(predict(fit, new)), rowSums(is.na(new)) > 0)
  }
})

test_that("a list is imputed space by space, for ridge and CCA, and its factors are left alone", {
  set.seed(1)
  x <- list(a = draw_genotypes(30, 4, 0.1), b = draw_genotypes(30, 3, 0.1))
  new <- list(a = draw_genotypes(6, 4, 0.3), b = draw_genotypes(6, 3, 0.3))
  filled <- lapply(x, plain_imputed)
  filled_new <- Map(plain_imputed, new, x)
  y <- rnorm(30)
  herd <- list(herd = gl(3, 10))
  new_herd <- list(herd = gl(3, 2))
  expect_equal(
    predict(group_ridge_fit(impute_mean(c(x, herd)), y, 1), impute_mean(c(new, new_herd))),
    predict(group_ridge_fit(c(filled, herd), y, 1), c(filled_new, new_herd))
  )
  expect_equal(
    predict(gp_cca_fit(impute_mean(x)), impute_mean(new)), predict(gp_cca_fit(filled), filled_new)
  )
})

test_that("a sparse matrix stays sparse, and a dense one is not copied", {
  skip_if_not_installed("Matrix")
  x <- Matrix::sparseMatrix(c(1, 2, 5, 3), c(1, 1, 3, 4), x = c(8, NA, NA, 2), dims = c(5, 4))
  filled <- filled_if_sparse(impute_mean(x))
  expect_identical(filled$rows, x@i)
  expect_identical(filled$values, c(8, 2, 0, 2))
  set.seed(1)
  x <- draw_genotypes(50, 4000, 0.1)
  expect_lt(max(allocations(ridge_fit(impute_mean(x), rnorm(50), 1))), 4 * length(x) / 2)
})

test_that("a missing value points to impute_mean(), which fills no infinite one", {
  x <- cbind(a = c(1, NA, 3, 4), b = c(2, 5, 1, 0))
  expect_refusal(ridge_fit(x, 1:4, 1), "missing", "impute_mean")
  expect_refusal(ridge_fit(local_big_matrix(x), 1:4, 1), "missing", "Row 2.*is NA.*impute_mean")
  x[3, 2] <- Inf
  for (given in list(x, local_big_matrix(x))) {
    error <- expect_refusal(ridge_fit(impute_mean(given), 1:4, 1), "missing", "has 1 missing")
    expect_false(grepl("impute_mean", conditionMessage(error)))
  }
  expect_refusal(impute_mean(iris), "type", "Species")
  expect_refusal(impute_mean(x[0, ]), "shape", "empty")
  expect_refusal(impute_mean(), "argument")
})
