test_that("an interval is a quantile of the out-of-fold errors, and covers new rows", {
  widths <- c(a = 2, b = 3, c = 2)
  views <- linked_views(300, widths)
  fit <- gp_cca_cv(views, 2, kernels = rbf_kernel(), alphas = 0.01)
  # An error does not depend on a fold's signs, so plain refits will do.
  refits <- do.call(Map, c(rbind, lapply(split(1:300, rep(1:5, each = 60)), function(test) {
    predict(gp_cca_fit(view_rows(views, -test), 2), view_rows(views, test))
  })))
  found <- predict(fit, linked_views(1000, widths, seed = 2), level = 0.9)
  errors <- with(refits, abs((b + c) / 2 - a))
  half_width <- apply(errors, 2, quantile, 0.9, type = 6)
  expect_equal(found$upper$a, sweep(found$mean$a, 2, half_width, "+"), tolerance = 1e-6)
  expect_equal(found$lower$a, sweep(found$mean$a, 2, half_width, "-"), tolerance = 1e-6)
  others <- (found$mean$b + found$mean$c) / 2
  expect_lt(max(abs(colMeans(others >= found$lower$a & others <= found$upper$a) - 0.9)), 0.05)
})

test_that("rows without an error or a weight play no part, and heavy rows count more", {
  fit <- list(held_out = list(a = cbind(c(1:9, NA, 50)), b = cbind(numeric(11))))
  fit$weights <- c(rep(2, 10), 0)
  expect_equal(compute_half_widths(fit, "a", 0.5), 5)
  fit$weights[[9]] <- 20
  expect_gt(compute_half_widths(fit, "a", 0.5), 8)
  expect_error(compute_half_widths(fit, "a", 0.95), class = "manyridge_error_shape")
})

test_that("intervals need a tuned fit and a probability", {
  views <- linked_views(20)
  fit <- gp_cca_fit(views)
  expect_error(predict(fit, views, level = 0.9), class = "manyridge_error_no_data")
  for (level in list(0, 1, 90, NA, "a", c(0.5, 0.9))) {
    expect_error(predict(fit, views, level = level), class = "manyridge_error_argument")
  }
})
