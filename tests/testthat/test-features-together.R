# The forms of features beside and inside each other, and in the hands of R's own functions.

streamed <- ridge_control(memory = 1e4)

test_that("R's functions answer for the matrix or refuse, and never see the list", {
  withr::local_seed(1)
  calls <- draw_genotypes(8, 4, missing = 0.1)
  answered <- expression(
    utils::head(x, 3), utils::tail(x, 3), length(x), names(x), unname(x), scale(x),
    apply(x, 2, max), seq_along(x), `dimnames<-`(x, list(letters[1:8]))
  )
  refused <- expression(
    cbind(x, 1), cbind(1, x), rbind(x, x), t(x), is.na(x), anyNA(x), summary(x), c(x), unlist(x),
    data.frame(x), x[1, 1] <- 0, x[] <- 0, x[1] <- 0, x[[1]] <- 0, x[[1]], x[[1, 1]], x * 2, 1 > x,
    log(x), range(x), mean(x), unique(x), duplicated(x), lapply(x, max), matrix(x, 8), rep(x, 2),
    paste(x), stats::sd(x), stats::na.omit(x), dim(x) <- 32
  )
  formed <- function(x) if (is_features(x)) as.matrix(x) else x
  for (x in list(lagged(plain_imputed(calls), 0:1), impute_mean(calls))) {
    for (call in answered) {
      expect_equal(formed(eval(call, list(x = x))), eval(call, list(x = as.matrix(x))))
    }
    for (call in refused) {
      expect_error(eval(call, list(x = x)), "as.matrix", class = "manyridge_error_type")
    }
    expect_output(utils::str(list(a = x)), "8 rows by")
    expect_true(all.equal(x, x))
    expect_error(noise_ceiling(x), "two or more repeats", class = "manyridge_error_shape")
    expect_error(kernel_ridge_cv(1:8, 1:8, kernel = x), class = "manyridge_error_kernel")
  }
})

test_that("a fit through inducing points fills new rows with the training means", {
  withr::local_seed(2)
  x <- matrix(stats::rnorm(120, 3), 40)
  new <- replace(x[1:5, ], c(2, 9), NA)
  for (kernel in list(rbf_kernel(), polynomial_kernel())) {
    fit <- kernel_ridge_fit(
      x, sin(x[, 1]), 0.1,
      kernel = kernel, n_inducing = 7, control = ridge_control(keep_data = FALSE)
    )
    expect_equal(predict(fit, impute_mean(new)), predict(fit, plain_imputed(new, x)))
  }
})

test_that("kernel_matrix() fills the rows of x with the means of y", {
  withr::local_seed(3)
  train <- draw_genotypes(20, 6, missing = 0.1)
  new <- draw_genotypes(4, 6, missing = 0.2)
  filled <- plain_imputed(train)
  expected <- tcrossprod(plain_imputed(new, train), filled)
  expect_equal(kernel_matrix(linear_kernel(), impute_mean(new), impute_mean(train)), expected)
  expect_equal(kernel_matrix(linear_kernel(), new, impute_mean(train)), expected)
})

test_that("imputed features are not formed for a kernel that is not linear", {
  withr::local_seed(4)
  x <- draw_genotypes(40, 5, missing = 0.1)
  y <- stats::rnorm(40)
  for (n_inducing in list(NULL, 9)) {
    fits <- lapply(list(impute_mean(x), plain_imputed(x)), function(x) {
      withr::local_seed(1)
      kernel_ridge_cv(x, y, kernel = matern_kernel(), n_inducing = n_inducing)
    })
    expect_true(is_imputed(fits[[1]][["x"]][[1]]))
    expect_equal(predict(fits[[1]], x), predict(fits[[2]], plain_imputed(x)))
    expect_equal(cv_predict(fits[[1]]), cv_predict(fits[[2]]))
  }
})

test_that("imputed lags keep their delays", {
  withr::local_seed(5)
  x <- impute_mean(lagged(replace(stats::rnorm(30), 7, NA), 0:2))
  y <- stats::rnorm(30)
  expect_equal(
    as.vector(coef(ridge_fit(x, y, 1), type = "lags")),
    as.vector(coef(ridge_fit(as.matrix(x), y, 1)))[-1]
  )
})

test_that("an imputed sparse matrix holds nothing that needs the Matrix package", {
  skip_if_not_installed("Matrix")
  x <- replace(diag(6), c(2, 9), NA)
  imputed <- impute_mean(Matrix::Matrix(x, sparse = TRUE))
  expect_true(is_sparse(imputed$values))
  expect_equal(as.matrix(imputed[2:4, ]), plain_imputed(x)[2:4, ])
})

test_that("a streamed file with too few directions for its rows takes a tiny penalty", {
  withr::local_seed(6)
  calls <- draw_genotypes(40, 90)
  calls[, ] <- calls[, rep(1:5, 18)]
  new <- draw_genotypes(6, 90)
  y <- stats::rnorm(40)
  file <- local_bed(calls)
  expect_gt(blocks_read(file, fit <- ridge_fit(file, y, 1e-11, control = streamed))$passes, 2)
  centred <- svd(scale(calls, scale = FALSE), 5, 5)
  slopes <- centred$v %*% (crossprod(centred$u, y) / centred$d[1:5])
  expect_equal(as.vector(coef(fit))[-1], as.vector(slopes), tolerance = 1e-6)
  expect_equal(predict(fit, new), predict(ridge_fit(calls, y, 1e-11), new), tolerance = 1e-6)
})

test_that("new rows with missing calls are found without forming all their columns", {
  x <- matrix(1L, 2^12, 600)
  x[cbind(rep(c(3, 7), c(599, 1)), 1:600)] <- NA
  file <- stored_features(local_big_matrix(x, "char"), "x")
  file <- survey_file(file, rep(1, nrow(x)), ridge_control())
  read <- blocks_read(x, rows <- incomplete_rows(list(file), new_job()))
  expect_equal(rows, c(3, 7))
  expect_lt(max(read$columns), 600)
})

test_that("a search on a streamed file reaches the penalties that it does in memory", {
  withr::local_seed(7)
  parts <- svd(matrix(stats::rnorm(50 * 150), 50))
  x <- parts$u %*% (10^seq(0, -5, length.out = 50) * t(parts$v))
  y <- x[1:40, ] %*% stats::rnorm(150)
  file <- local_big_matrix(x[1:40, ], "double")
  for (estimator in list(ridge_cv, ridge_reml)) {
    fit <- estimator(file, y, control = streamed)
    dense <- estimator(x[1:40, ], y)
    expect_equal(fit$alphas, dense$alphas)
    expect_equal(predict(fit, x), predict(dense, x), tolerance = 1e-6)
  }
})

test_that("inducing points among sparse rows are those of the dense matrix, and stay sparse", {
  skip_if_not_installed("Matrix")
  withr::local_seed(8)
  x <- matrix(stats::rnorm(60 * 900) * (stats::runif(60 * 900) < 0.01), 60)
  x[, 5] <- 1e9 + 1:60
  y <- stats::rnorm(60)
  # The second has fewer distinct rows than the points that are asked for.
  for (rows in list(1:60, rep(1:6, 10))) {
    for (kernel in list(matern_kernel(), cosine_kernel())) {
      fits <- lapply(list(Matrix::Matrix(x[rows, ], sparse = TRUE), x[rows, ]), function(x) {
        withr::local_seed(1)
        kernel_ridge_fit(x, y, 0.1, kernel = kernel, n_inducing = 10, scale = TRUE)
      })
      expect_true(is_sparse(fits[[1]]$kernels[[1]]$inducing$values))
      expect_identical(fits[[1]]$inducing, fits[[2]]$inducing)
      expect_equal(predict(fits[[1]], x), predict(fits[[2]], x), tolerance = 1e-6)
    }
  }
})
