# The jobs are large enough for tasks inside tasks, and the counts exceed the number of candidates.

expect_same_on_threads <- function(run, label) {
  get_values <- function(...) {
    fit <- run(ridge_control(progress = FALSE, ...))
    list(alpha = fit$alpha, score = fit$cv_score, fitted = fitted(fit))
  }
  expected <- get_values(threads = 1)
  for (control in list(list(threads = 5), list(threads = 16), list(threads = 24, memory = 3e7))) {
    found <- do.call(get_values, control)
    expect_equal(found, expected, tolerance = 1e-8, label = paste(label, toString(control)))
  }
}

test_that("the default search gives one answer on any number of threads", {
  for (widths in list(c(300, 250), c(60, 90, 40))) {
    d <- simulate_spaces(420, widths, targets = 500)
    expect_same_on_threads(function(control) group_ridge_cv(d$x, d$y, control = control), "search")
  }
})

test_that("a grid, missing targets and REML give one answer on any number of threads", {
  d <- simulate_spaces(300, c(200, 180), targets = 200)
  grid <- search_grid(rbind(c(1, 1), c(1, 5), c(5, 1)))
  y <- d$y
  for (subject in 1:4) y[subject * 20 + 1:30, subject * 40 + 1:40] <- NA
  expect_same_on_threads(function(control) {
    group_ridge_cv(d$x, y, search = grid, control = control)
  }, "grid")
  expect_same_on_threads(function(control) ridge_reml(d$x[[1]], y, control = control), "REML")
})

test_that("candidates that are scored side by side give one answer on any number of threads", {
  d <- simulate_spaces(600, c(40, 50, 30), targets = 300)
  d$y[1:30, 1:20] <- NA
  grid <- search_grid(rbind(c(1, 1, 1), diag(3), c(1, 5, 25), c(9, 3, 1), c(1, 1, 1)))
  expect_same_on_threads(function(control) {
    with_path(list(method = "per_split"), {
      fit <- group_ridge_cv(d$x, d$y, search = grid, control = control)
    })
    expect_routes(fit, "per_split", "leave_out")
    fit
  }, "per_split")
})

test_that("a decomposition that the threads share equals the direct solution", {
  d <- simulate_spaces(900, 1000, targets = 4)
  alpha <- 10^(1:4)
  kernel <- tcrossprod(d$x[[1]])
  expected <- sapply(1:4, function(t) solve(kernel + diag(alpha[[t]], 900), d$y[, t]))
  fit <- with_path(list(solver = "spectrum"), kernel_ridge_fit(
    d$x[[1]], d$y, alpha,
    intercept = FALSE, control = ridge_control(threads = 7)
  ))
  expect_routes(fit, "spectrum")
  expect_close(unname(coef(fit, type = "dual")), expected)
})

test_that("an error in a poll beside running tasks stops them, and the next fit works", {
  d <- simulate_spaces(700, c(400, 400), targets = 300)
  control <- ridge_control(threads = 4)
  fit <- function() group_ridge_cv(d$x, d$y, search = search_random(4), control = control)
  original <- new_progress
  withr::defer(utils::assignInNamespace("new_progress", original, "manyridge"))
  utils::assignInNamespace("new_progress", ns = "manyridge", function(...) {
    function(fraction) {
      poll_count <<- poll_count + 1
      if (poll_count == last_poll) rlang::abort("Stop.", "test_poll")
    }
  })
  for (last_poll in c(1, 3, 6)) {
    poll_count <- 0
    expect_error(repeat fit(), class = "test_poll")
    expect_identical(poll_count, last_poll)
  }
  expect_s3_class(fit(), "manyridge_fit")
})
