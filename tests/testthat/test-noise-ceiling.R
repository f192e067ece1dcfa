test_that("two repeats give their covariance over their mean variance", {
  # The variances are 5/3 and 14/3, and the covariance 7/3. The mean's variance is 11/4.
  repeats <- list(c(1, 2, 3, 4), c(2, 1, 3, 6))
  expect_equal(noise_ceiling(repeats), 14 / 19)
  expect_equal(noise_ceiling(repeats, of = "mean"), 28 / 33)
})

test_that("the signal's variance is the pooled covariance of two repeats, on the rows they share", {
  withr::local_seed(1)
  repeats <- array(rnorm(30 * 40 * 4), c(30, 40, 4), list(NULL, paste0("v", 1:40), NULL))
  repeats <- repeats + rnorm(30 * 40) + rep(c(0, 5, 1e6, -3), each = 30 * 40)
  repeats[, 1:20, ][sample(30 * 20 * 4, 700)] <- NA
  repeats[1:3, 21, -1] <- NA
  expected <- apply(repeats, 2, function(target) {
    sums <- rowSums(utils::combn(4, 2, function(pair) {
      both <- na.omit(target[, pair])
      (nrow(both) - 1) * c(cov(both)[1, 2], mean(diag(cov(both))))
    }))
    counts <- rowSums(!is.na(target))
    sums[[1]] / c(sums[[2]], sums[[1]] + diff(sums) * mean(1 / counts[counts > 0]))
  })
  expect_equal(noise_ceiling(repeats), expected[1, ], tolerance = 1e-8)
  expect_equal(noise_ceiling(repeats, of = "mean"), expected[2, ], tolerance = 1e-8)
  listed <- lapply(1:4, function(r) as.data.frame(repeats[, if (r == 3) 40:1 else 1:40, r]))
  expect_equal(noise_ceiling(listed), expected[1, ], tolerance = 1e-8)
})

test_that("the estimate centres on the truth when no row has all three repeats", {
  withr::local_seed(3)
  repeats <- array(rnorm(300 * 400 * 3), c(300, 400, 3)) + rnorm(300 * 400)
  for (r in 1:3) repeats[seq(r, 300, by = 3), , r] <- NA
  expect_lt(abs(mean(noise_ceiling(repeats)) - 1 / 2), 0.01)
  expect_lt(abs(mean(noise_ceiling(repeats, of = "mean")) - 2 / 3), 0.01)
})

test_that("the estimate centres on the truth for any number of repeats", {
  withr::local_seed(2)
  signal <- matrix(rnorm(200 * 300, sd = 0.5), 200)
  for (count in c(2, 8)) {
    noise <- array(rnorm(length(signal) * count), c(dim(signal), count))
    expect_lt(abs(mean(noise_ceiling(noise + c(signal))) - 0.2), 0.015)
    expect_lt(abs(mean(noise_ceiling(noise))), 0.015)
  }
})

test_that("identical repeats give 1, and a constant or empty target NA", {
  once <- cbind(varied = 1:3, constant = 7L, empty = NA)
  expect_equal(noise_ceiling(list(once, once, once)), c(varied = 1, constant = NA, empty = NA))
})

test_that("what is not a set of repeats is refused", {
  once <- diag(3)
  for (repeats in list(once, list(once), list(once, once[-1, ]), list(once, once[, -1]))) {
    expect_error(noise_ceiling(repeats), "repeats", class = "manyridge_error_shape")
  }
  expect_error(noise_ceiling(list(once, once / 0)), "repeats", class = "manyridge_error_missing")
  expect_error(noise_ceiling(list(once, once), "all"), "`of`", class = "manyridge_error_argument")
})
