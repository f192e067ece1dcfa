plain_delays <- function(x, delays, runs, pad) {
  if (identical(pad, "mean")) pad <- colMeans(x)
  do.call(cbind, lapply(delays, function(delay) {
    copy <- matrix(pad, nrow(x), ncol(x), byrow = TRUE)
    for (rows in split(seq_len(nrow(x)), cumsum(c(TRUE, diff(runs) != 0)))) {
      inside <- (seq_along(rows) - delay) %in% seq_along(rows)
      copy[rows[inside], ] <- x[rows[which(inside) - delay], ]
    }
    copy
  }))
}

draw_lagged <- function(n, channels) {
  x <- matrix(rnorm(n * channels), n) + pick(0, 3)
  delays <- pick(0:3, -2:1, c(3, 0, 1), c(1, 2, 5), 2, c(0, 1, 1e10))
  runs <- pick(rep(1, n), sort(rep_len(1:3, n)), rep_len(rep(1:2, each = 20), n))
  pad <- pick("mean", "mean", 0)
  form <- lagged(x, delays, runs, pad)
  dense <- plain_delays(x, delays, runs, pad)
  dimnames(dense) <- dimnames(form)
  list(form = form, dense = dense)
}

for (name in c(estimator_names, "ridge_reml")) {
  test_that(paste(name, "gives on lagged features what it gives on their matrix"), {
    for (seed in 1:6) {
      set.seed(seed + 10 * nchar(name))
      n <- pick(40, 90)
      x <- draw_lagged(n + 12, if (seed %% 2 == 0) 4 else 50)
      path <- if (chance(0.7)) list(form_shortcuts = TRUE) else list()
      with_path(path, expect_random_case_matches(name, x$form, x$dense, n))
    }
  })
}

# A recording long enough for the shortcuts to be chosen, and targets that follow it.
simulate_recording <- function(n = 900, channels = 20, delays = -1:6, seed = 1, ...) {
  set.seed(seed)
  series <- matrix(rnorm(n * channels), n, dimnames = list(NULL, paste0("c", seq_len(channels))))
  x <- lagged(series + 5, delays, ...)
  y <- as.matrix(x)[, c(1, 2 * channels)] + rnorm(2 * n)
  list(series = series, x = x, dense = as.matrix(x), y = with_names(y, NULL, c("u", "v")))
}

prepared_rows <- function(x, weights = NULL) {
  problem <- new_problem("group_ridge_fit", x, rnorm(NROW(x[[1]])), FALSE, NULL, weights, FALSE,
    ridge_control(),
    several = TRUE
  )
  add_design(problem)$design$prepared
}

test_that("cross-products from the lags' structure are those of the matrix", {
  runs <- rep(1:3, each = 300)
  d <- simulate_recording(runs = runs)
  other <- lagged(d$series[, 1:3]^2, c(4, 0, 9), rep(1:2, c(500, 400)), pad = 0)
  cases <- list(
    one = list(d$x), several = list(d$x, other, d$series[, 1:2]^3, d$x[, 20:1]),
    by_channel = lapply(1:20, function(channel) d$x[, channel + 20 * (0:7)]),
    shuffled = list(d$x[c(400:900, 1:399), sample(160)])
  )
  stepped <- replace(rep(1:2, c(350, 550)), c(7, 9, 600), 0)
  for (x in cases) {
    for (weights in list(rep(1, 900), stepped)) {
      found <- with_path(list(form_shortcuts = TRUE), prepared_rows(x, weights))
      expect_routes(found, "form_shortcuts")
      dense <- do.call(cbind, lapply(x, as.matrix))
      expect_close(found$cross, crossprod(sqrt(weights) * dense), 1e-12)
    }
  }
  expect_routes(prepared_rows(cases$by_channel), "form_shortcuts")
  expect_routes(prepared_rows(cases$one, runif(900)), absent = "form_shortcuts")
})

test_that("the columns' summaries from the lags' structure are those of the matrix", {
  d <- simulate_recording(runs = rep(1:3, each = 300))
  series <- cbind(d$series[, 1:2] + 1e8, 0.1, replace(d$series[, 3], c(1, 500), NA))
  x <- lagged(series, c(-2, 0, 5), rep(1:3, each = 300))
  for (weights in list(rep(1, 900), replace(rep(1:2, c(350, 550)), c(1:7, 9, 600), 0) + 0)) {
    found <- lapply(list(x, as.matrix(x)), function(x) {
      native_column_spreads(list(x = x, weights = weights), new_job())
    })
    expect_all_close(found[[1]], found[[2]], 1e-7)
    expect_identical(found[[1]]$squares[c(3, 7, 11)], c(0, 0, 0))
  }
})

test_that("a long recording takes the shortcuts, with runs as covariates, gaps and folds", {
  runs <- factor(rep(1:30, each = 100))
  d <- simulate_recording(3000, runs = runs)
  d$y[c(5, 700:760), 1] <- NA
  x <- list(a = d$x, b = d$series[, 1:2]^2)
  fits <- lapply(list(x, lapply(x, as.matrix)), function(x) {
    group_ridge_cv(x, d$y, covariates = data.frame(runs), cv = rep(1:3, 10)[runs], scale = TRUE)
  })
  expect_routes(fits[[1]], c("form_shortcuts", "primal", "levels"))
  expect_same_fit(fits[[1]], fits[[2]])
  expect_close(fitted(fits[[1]]), fitted(fits[[2]]), 1e-9)
})

test_that("a wide Gram matrix comes from that of the series, whatever the channels' factors", {
  set.seed(1)
  series <- matrix(rnorm(60 * 300), 60) + 100
  # The first channel is constant at the last delay only, so it has no one factor.
  series[, 1] <- c(numeric(58), 1, 2)
  x <- lagged(series, 0:3, rep(1:2, each = 30), pad = 0)
  y <- rnorm(50)
  fit <- ridge_cv(x[1:50, ], y)
  expect_routes(fit, "form_shortcuts", "primal")
  plain <- ridge_cv(as.matrix(x)[1:50, ], y)
  expect_same_fit(fit, plain)
  whole <- ridge_fit(x, c(y, y[1:10]), 1)
  expect_routes(whole, "form_shortcuts")
  expect_close(fitted(whole), fitted(ridge_fit(as.matrix(x), c(y, y[1:10]), 1)), 1e-9)
})

test_that("a large level beside a padding of 0 costs no digits", {
  d <- simulate_recording()
  x <- lagged(d$series + 1e6, 0:7, rep(1:3, each = 300), pad = 0)
  expect_close(fitted(ridge_cv(x, d$y)), fitted(ridge_cv(as.matrix(x), d$y)), 1e-6)
})

test_that("a missing value is refused in training, and spoils only the new rows that read it", {
  d <- simulate_recording()
  series <- replace(d$series, cbind(800, 2), NA)
  x <- lagged(series, c(0, 1, 4))
  expect_refusal(ridge_fit(x, d$y, 1), "missing", "c2_lag0")
  fit <- ridge_fit(x[1:799, ], d$y[1:799, ], 1)
  expect_close(coef(fit), coef(ridge_fit(as.matrix(x)[1:799, ], d$y[1:799, ], 1)), 1e-9)
  expect_identical(which(is.na(predict(fit, x)[, 1])), c(800L, 801L, 804L))
})

test_that("lagged features are indexed and named as their matrix is", {
  d <- simulate_recording(12, 3, c(2, 0, -1), runs = rep(1:2, each = 6))
  rownames(d$x) <- rownames(d$dense) <- letters[1:12]
  for (rows in list(TRUE, c(3, 3, 1), -2, c("b", "a"), 5, integer())) {
    for (columns in list(TRUE, 9:4, "c2_lead1", c(TRUE, FALSE, FALSE))) {
      part <- d$x[rows, columns, drop = FALSE]
      expect_identical(as.matrix(part), d$dense[rows, columns, drop = FALSE])
    }
  }
  expect_identical(d$x[, 2], d$dense[, 2])
  expect_output(print(d$x), "<3 series at 3 delays: 12 rows by 9 columns>", fixed = TRUE)
  expect_refusal(d$x[13, ], "argument", "row")
  expect_refusal(d$x[1], "argument", "rows and columns")
  expect_identical(kernel_matrix(rbf_kernel(), d$x), kernel_matrix(rbf_kernel(), d$dense))
})

test_that("nested folds, partitions, CCA and saved fits take lagged features", {
  d <- simulate_recording(300, 4, 0:3)
  x <- list(a = d$x, b = lagged(d$series[, 1:2]^2, 1:2))
  results <- lapply(list(x, lapply(x, as.matrix)), function(x) {
    nested <- nested_cv(group_ridge_cv, x, d$y, outer = 3)
    fit <- unserialize(serialize(group_ridge_cv(x, d$y), NULL))
    list(
      nested = nested$predictions, unique = partition_variance(nested)$unique,
      reliability = reliability(fit, x), cca = unlist(predict(gp_cca_fit(x), x))
    )
  })
  expect_all_close(results[[1]], results[[2]], 1e-6)
})

test_that("the coefficients come by feature, delay and target", {
  for (d in list(simulate_recording(200, 3, c(2, 0, 1)), simulate_recording(20, 9, c(2, 0, 1)))) {
    fit <- ridge_fit(d$x, d$y, 1, control = ridge_control(keep_data = FALSE))
    lags <- coef(fit, type = "lags")
    expect_identical(
      dimnames(lags),
      list(feature = colnames(d$series), delay = c("2", "0", "1"), target = c("u", "v"))
    )
    expect_identical(c(lags), c(coef(fit)[-1, ]))
  }
  both <- group_ridge_fit(list(a = d$x[, c(10, 2)], b = d$series[, 1:2]), d$y, c(1, 2))
  lags <- coef(both, type = "lags", targets = "v")
  expect_identical(c(lags$a), unname(coef(both)[, "v"][c(NA, 3, 2, NA)]))
  expect_identical(lags$b[, "0", "v"], coef(both)[c("c1", "c2"), "v"])
  expect_refusal(coef(ridge_fit(d$dense, d$y, 1), type = "lags"), "argument", "lagged")
})

test_that("the plot draws each response over its delays", {
  d <- simulate_recording(200, 3, c(2, 0, 1))
  fit <- ridge_fit(d$x, d$y[, 1], 1)
  expect_identical(titles(plot(fit))[[1]], "Response over time")
  lines <- lapply(drawn(plot(fit, which = "lags"), "C_plotXY"), `[[`, 1)
  expect_identical(lines[[2]]$x, c(0, 1, 2))
  expect_identical(lines[[2]]$y, unname(coef(fit, "lags")[2, c(2, 3, 1), 1]))
  x <- lagged(list(a = d$series, b = cbind(d$series, d$series)^2), 0:2)
  several <- group_ridge_fit(x, d$y, 1:2)
  expect_identical(titles(plot(several, which = "lags")), c("Response to a", "Response to b"))
  expect_refusal(plot(ridge_fit(d$dense, d$y, 1), which = "lags"), "argument", "lagged")
})
