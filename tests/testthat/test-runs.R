test_that("delays are padded and stop at the edges of runs", {
  x <- cbind(a = 1:5, b = c(10, 20, 30, 40, 50))
  expect_identical(
    add_delays(x, c(1, 0, -2), runs = c("p", "p", "p", "q", "q"), pad = 0),
    cbind(
      a_lag1 = c(0, 1, 2, 0, 4), b_lag1 = c(0, 10, 20, 0, 40),
      a_lag0 = c(1, 2, 3, 4, 5), b_lag0 = c(10, 20, 30, 40, 50),
      a_lead2 = c(3, 0, 0, 0, 0), b_lead2 = c(30, 0, 0, 0, 0)
    )
  )
  expect_identical(add_delays(1:3, c(2, 1e10)), cbind(x1_lag2 = c(2, 2, 1), x1_lag10000000000 = 2))
  expect_identical(c(add_delays(c(1, NA, 3, 5), 1, runs = c(2, 2, 2, 1))), c(3, 1, NA, 3))
})

test_that("a list of spaces comes back as a list, with its names", {
  spaces <- list(cars = mtcars[1:4, 1:2], flag = c(TRUE, FALSE, TRUE, TRUE))
  delayed <- add_delays(spaces, 1:2)
  expect_named(delayed, c("cars", "flag"))
  expect_identical(rownames(delayed$cars), rownames(mtcars)[1:4])
  expect_identical(colnames(delayed$cars), c("mpg_lag1", "cyl_lag1", "mpg_lag2", "cyl_lag2"))
  expect_identical(c(delayed$flag), c(0.75, 1, 0, 1, 0.75, 0.75, 1, 0))
  expect_identical(scale_runs(spaces, NULL)$flag, c(0.5, -1.5, 0.5, 0.5))
  expect_null(names(add_delays(unname(spaces), 1)))
})

test_that("delays mark no run's start, may differ by space, and may come from seconds", {
  x <- cbind(a = sin(1:12), b = 1:12)
  runs <- rep(1:2, each = 6)
  expect_equal(add_delays(x + 50, -1:2, runs), add_delays(x, -1:2, runs) + 50)
  expect_identical(add_delays(x, c(2.4, 4.8) / 0.8), add_delays(x, c(3, 6)))
  expect_identical(
    add_delays(list(p = x, q = -x), list(q = 0:1, p = 2)),
    list(p = add_delays(x, 2), q = add_delays(-x, 0:1))
  )
  expect_error(add_delays(x, 1, pad = "zero"), "`pad`", class = "manyridge_error_argument")
})

test_that("scale_runs() can centre alone", {
  expect_equal(scale_runs(c(1, 5, 10, 30), c(1, 1, 2, 2), scale = FALSE), c(-2, 2, -10, 10))
})

test_that("scale_runs() is scale() within each run", {
  withr::local_seed(1)
  runs <- sample(rep(c("a", "b", "c"), c(7, 12, 20)))
  x <- matrix(rnorm(39 * 70), 39, dimnames = list(NULL, paste0("v", 1:70)))
  x[sample(length(x), 40)] <- NA
  expected <- x
  for (run in unique(runs)) expected[runs == run, ] <- scale(x[runs == run, ])
  expect_equal(scale_runs(x, runs), expected, tolerance = 1e-12)
  expect_equal(scale_runs(1e-9 * x, factor(runs)), expected, tolerance = 1e-12)
  expect_equal(scale_runs(x + 1e8, runs), expected, tolerance = 1e-6)
  expect_identical(scale_runs(c(a = 1L, b = NA, 2L, 3L), NULL), c(a = -1, b = NA, 0, 1))
})

test_that("what is constant in a run becomes 0", {
  x <- c(0.3, 0.1 + 0.2, 0.3, 5, NA, NA, 2, 4, 6)
  expect_identical(scale_runs(x, rep(1:4, c(3, 1, 2, 3))), c(0, 0, 0, 0, NA, NA, -1, 0, 1))
})

test_that("bad runs, delays and values are refused by name", {
  expect_error(add_delays(1:4, 1, runs = c(2, 2)), "`runs`", class = "manyridge_error_shape")
  expect_error(add_delays(1:2, 1, runs = c(1, NA)), "row 2", class = "manyridge_error_missing")
  for (delays in list(0.5, c(1, 1), NA, "a", integer(), Inf)) {
    expect_error(add_delays(1:4, delays), "`delays`", class = "manyridge_error_argument")
  }
  expect_error(add_delays(iris, 1), "Species", class = "manyridge_error_type")
  expect_error(scale_runs(1e200 * 1:4, NULL), "`x`", class = "manyridge_error_numeric")
  expect_error(scale_runs(1:4), "`runs`", class = "manyridge_error_argument")
  expect_error(scale_runs(list(a = c(1, Inf)), 1:2), "x\\$a", class = "manyridge_error_missing")
})
