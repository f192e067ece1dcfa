all_orders <- function(items) {
  if (length(items) < 2) {
    return(list(items))
  }
  unlist(recursive = FALSE, lapply(seq_along(items), function(i) {
    lapply(all_orders(items[-i]), function(rest) c(items[i], rest))
  }))
}

# Every order of the rows in which whole blocks change places within their runs.
block_orders <- function(runs, block) {
  orders <- list(seq_along(runs))
  for (rows in split(seq_along(runs), runs)) {
    blocks <- matrix(rows[seq_len(length(rows) %/% block * block)], block)
    orders <- unlist(recursive = FALSE, lapply(all_orders(seq_len(ncol(blocks))), function(moved) {
      lapply(orders, replace, c(blocks), c(blocks[, moved]))
    }))
  }
  orders
}

exact_p <- function(prediction, y, runs, block, covariates = NULL) {
  nuisance <- qr(cbind(outer(runs, unique(runs), "=="), covariates))
  left <- qr.resid(nuisance, prediction)
  right <- qr.resid(nuisance, y)
  statistics <- vapply(block_orders(runs, block), function(order) {
    cor(left, qr.resid(nuisance, right[order]))
  }, 0)
  mean(statistics >= cor(left, right) - 1e-10)
}

with_few_blocks <- function(code) suppressWarnings(code, classes = "manyridge_warning_few_blocks")

# With this many draws, a p-value's standard error is at most 0.0025.
draws <- 40000
expect_sampled <- function(actual, exact) expect_lt(max(abs(actual - exact)), 0.01)

noise <- function(rows, columns, memory = 0) {
  draws <- matrix(rnorm((rows + 50) * columns), ncol = columns)
  for (i in seq_len(nrow(draws))[-1]) draws[i, ] <- memory * draws[i - 1, ] + draws[i, ]
  draws[-(1:50), , drop = FALSE]
}

test_that("p-values are those of a full enumeration, with uneven and interleaved runs", {
  withr::local_seed(1)
  runs <- sample(rep(c("a", "b", "c"), c(9, 6, 1)))
  fit <- ridge_fit(noise(30, 3), noise(30, 11), 1)
  x <- noise(16, 3)
  y <- noise(16, 11) + 10 * (runs == "a")
  result <- with_few_blocks(permutation_test(fit, x, y, block = 2, n = draws, runs = runs))
  exact <- sapply(1:11, function(j) exact_p(predict(fit, x)[, j], y[, j], runs, 2))
  expect_sampled(result$p_value, exact)
  expect_named(result, c("target", "score", "p_value", "q_value"))
  expect_equal(result$score, model_score(fit, x, y))
  expect_equal(result$q_value, p.adjust(result$p_value, "BH"))
})

test_that("covariates and missing rows give the enumeration on each target's own rows", {
  withr::local_seed(2)
  runs <- rep(1:2, c(9, 7))
  fit <- ridge_fit(noise(30, 3), noise(30, 5), 1, covariates = noise(30, 3))
  x <- noise(16, 3)
  x[16, 1] <- NA
  covariates <- noise(16, 3)
  y <- noise(16, 5) + 5 * covariates[, 1]
  y[c(2, 20, 21, 43)] <- NA
  result <- with_few_blocks(permutation_test(fit, x, y, 2, draws, runs, covariates))
  prediction <- predict(fit, x, covariates = covariates)
  exact <- sapply(1:5, function(j) {
    rows <- !is.na(y[, j] + prediction[, j])
    exact_p(prediction[rows, j], y[rows, j], runs[rows], 2, covariates[rows, ])
  })
  expect_sampled(result$p_value, exact)
  shared <- with_few_blocks(permutation_test(fit, x, y, 2, draws, runs, covariates, adjust = "max"))
  expect_sampled(shared$p_value, exact)
})

test_that("targets with different gaps move alike, so near copies cost the maximum little", {
  withr::local_seed(16)
  prediction <- rnorm(400)
  y <- matrix(residuals(lm(rnorm(400) ~ prediction)) + 0.09 * prediction, 400, 20)
  for (j in 1:20) y[20 * j - 0:9, j] <- NA
  result <- permutation_test(matrix(prediction, 400, 20), y, block = 10, adjust = "max")
  # With unrelated permutations, the ratio would be above 10.
  expect_lt(median(result$q_value / result$p_value), 3)
})

test_that("blocks hold the false positive rate on autocorrelated noise, and single rows do not", {
  withr::local_seed(3)
  rate <- function(block) {
    mean(replicate(10, {
      fit <- ridge_fit(noise(60, 10), noise(60, 300), 10)
      permutation_test(fit, noise(300, 10, 0.7), noise(300, 300, 0.7), block, 99)$p_value <= 0.05
    }))
  }
  expect_lt(abs(rate(25) - 0.05), 0.015)
  expect_gt(rate(1), 0.12)
})

test_that("what the covariates explain is not signal, and what the features add is", {
  withr::local_seed(4)
  covariates <- noise(100, 12)
  x <- noise(100, 8) + covariates[, 1:8]
  y <- covariates %*% noise(12, 2001) + noise(100, 2001)
  y[, 1] <- y[, 1] + 5 * x[, 1]
  train <- 1:60
  fit <- ridge_fit(x[train, ], y[train, ], 1, covariates = covariates[train, ])
  result <- permutation_test(fit, x[-train, ], y[-train, ], 1, 199, NULL, covariates[-train, ])
  expect_lt(median(result$score), 0)
  expect_lt(abs(mean(result$p_value[-1] <= 0.05) - 0.05), 0.015)
  expect_equal(result$p_value[[1]], 1 / 200)
})

test_that("memory, threads and the units of y change nothing", {
  withr::local_seed(5)
  x <- noise(60, 4)
  y <- noise(60, 60)
  y[, c(5, 50)] <- y[, c(5, 50)] + 2 * x[, 1]
  y[33:35, 41:55] <- NA
  p_values <- function(y, ...) {
    fit <- ridge_fit(x[1:30, ], y[1:30, ], 1, control = ridge_control(...))
    Map(n = list(99, NULL, NULL, 1200), how = rep(c("fdr", "max"), each = 2), function(n, how) {
      withr::with_seed(1, permutation_test(fit, x[31:60, ], y[31:60, ], 2, n, adjust = how)[3:4])
    })
  }
  expected <- p_values(y)
  expect_identical(p_values(y, memory = 1e4, threads = 1), expected)
  expect_identical(p_values(1e-9 * y), expected)
  expect_identical(p_values(y + 1e6), expected)
})

test_that("a constant target has no p-value, and a constant prediction has one of 1", {
  withr::local_seed(6)
  x <- noise(20, 2)
  y <- cbind(flat = 3, dropped = x[, 1], unseen = x[, 1], exact = x[, 1])
  fit <- ridge_fit(x, y, c(1, Inf, 1, 1))
  x <- noise(20, 2)
  y[, -1] <- x[, 1]
  y[, "unseen"] <- NA
  result <- permutation_test(fit, x, y, block = 1, n = 19)
  expect_identical(result$target, colnames(y))
  expect_equal(result$p_value, c(NA, 1, NA, 0.05))
  expect_equal(result$q_value, c(NA, 1, NA, 0.1))
})

test_that("CCA shuffles every view but the first on its own", {
  withr::local_seed(7)
  views <- function(rows) list(a = noise(rows, 3), b = noise(rows, 3), c = noise(rows, 3))
  fit <- gp_cca_fit(views(40), 2, kernel = linear_kernel())
  newdata <- views(12)
  known <- data.frame(age = rnorm(12), batch = sample(rep(c("p", "q"), 6)))
  result <- permutation_test(fit, newdata, block = 3, n = draws, covariates = known)
  adjust <- function(values) qr.resid(qr(model.matrix(~ age + batch, known)), values)
  orders <- block_orders(rep(1, 12), 3)
  exact <- sapply(1:2, function(component) {
    scores <- adjust(sapply(predict(fit, newdata), function(view) view[, component]))
    agreement <- Vectorize(function(b, c) {
      sum(cor(adjust(cbind(scores[, 1], scores[b, 2], scores[c, 3]))))
    })
    mean(outer(orders, orders, agreement) >= agreement(list(1:12), list(1:12)) - 1e-10)
  })
  expect_sampled(result$p_value, exact)
  expect_identical(result$component, 1:2)
  expect_equal(result$score, unname(model_score(fit, newdata)))
})

test_that("by default a few strong targets are found among many, by either adjustment", {
  withr::local_seed(8)
  predictions <- noise(60, 3000)
  y <- noise(60, 3000)
  strong <- c(7L, 1500L, 2999L)
  y[, strong] <- y[, strong] + 2 * predictions[, strong]
  found <- function(...) which(permutation_test(predictions, y, block = 2, ...)$q_value <= 0.005)
  expect_identical(found(), strong)
  expect_identical(found(adjust = "max"), strong)
  expect_length(found(n = 999), 0)
})

test_that("a target stops at the permutation that gives it enough exceedances", {
  withr::local_seed(9)
  predictions <- noise(40, 12)
  y <- noise(40, 12)
  covariates <- noise(40, 5)
  p_values <- function(n, at = 1:12) {
    withr::local_seed(1)
    permutation_test(predictions[, at], y[, at], 1, n, covariates = covariates)$p_value
  }
  drawn <- round(100 / p_values(NULL))
  stopped <- which(drawn <= 999)
  expect_gt(length(stopped), 8)
  for (j in stopped) {
    expect_equal(p_values(drawn[[j]], j), 101 / (drawn[[j]] + 1))
    expect_equal(p_values(drawn[[j]] - 1, j), 100 / drawn[[j]])
  }
})

test_that("the maximum is that of the standardised statistics in a full enumeration", {
  withr::local_seed(10)
  predictions <- cbind(noise(12, 4), noise(12, 4, 0.9))
  y <- cbind(noise(12, 4), noise(12, 4, 0.9)) + 0.5 * predictions
  statistics <- sapply(block_orders(rep(1, 12), 2), function(at) diag(cor(predictions, y[at, ])))
  standardised <- scale(t(statistics))
  maxima <- apply(standardised, 1, max)
  exact <- vapply(standardised[1, ], function(data) mean(maxima >= data - 1e-10), 0)
  # Each test standardises by its own first permutations, so several are averaged.
  sampled <- replicate(40, permutation_test(predictions, y, 2, 1500, adjust = "max")$q_value)
  expect_lt(max(abs(rowMeans(sampled) - exact)), 0.015)
})

test_that("copies of a target share their permutations, and so cost the maximum nothing", {
  withr::local_seed(11)
  prediction <- rnorm(60)
  y <- rnorm(60) + 0.2 * prediction
  result <- permutation_test(
    matrix(prediction, 60, 30), matrix(y, 60, 30),
    block = 3, n = 199, adjust = "max", control = ridge_control(memory = 1e4)
  )
  expect_gt(min(result$p_value), 0.01)
  expect_equal(result$q_value, result$p_value)
})

test_that("sequential and family-wise p-values hold their level, with gaps and shared noise", {
  withr::local_seed(12)
  rates <- rowMeans(replicate(200, {
    y <- noise(120, 12, 0.4) + c(noise(120, 1, 0.4))
    y[1:25, 1:3] <- NA
    result <- permutation_test(noise(120, 12, 0.4), y, block = 10, adjust = "max")
    c(each = mean(result$p_value <= 0.05), any = min(result$q_value) <= 0.2)
  }))
  expect_lt(abs(rates[["each"]] - 0.05), 0.015)
  expect_lt(abs(rates[["any"]] - 0.2), 0.08)
})

test_that("too few blocks get a warning, and no p-value below one over their orders", {
  withr::local_seed(13)
  y <- noise(40, 30)
  for (adjust in c("fdr", "max")) {
    expect_warning(
      result <- permutation_test(y, y, block = 13, adjust = adjust),
      "6 distinct orders",
      class = "manyridge_warning_few_blocks"
    )
    expect_gte(min(result$p_value, result$q_value), 1 / 6)
  }
  sampled <- with_few_blocks(replicate(20, permutation_test(y[, 1], y[, 1], 13, n = 19)$p_value))
  expect_identical(min(sampled), 1 / 6)
  # 24 orders are enough for a single target, but not for one among 30.
  expect_no_warning(permutation_test(y[, 1], y[, 1], block = 10))
  expect_warning(
    permutation_test(cbind(y[, 1], noise(40, 29)), y, block = 10),
    class = "manyridge_warning_few_blocks"
  )
})

test_that("given predictions get the test of their fit, with columns matched by name", {
  withr::local_seed(14)
  named <- function(y) `colnames<-`(y, letters[1:4])
  fit <- ridge_fit(noise(30, 3), named(noise(30, 4)), 1)
  x <- noise(40, 3)
  y <- named(noise(40, 4))
  y[3, 2] <- NA
  runs <- rep(1:2, each = 20)
  test <- function(...) withr::with_seed(1, permutation_test(..., block = 2, runs = runs))
  expected <- test(fit, x, y)
  expect_equal(test(predict(fit, x), y = y[, 4:1]), expected)
  expect_equal(test(as.data.frame(predict(fit, x)), y = y), expected)
  expect_equal(test(predict(fit, x)[, 1], y = y[, 1])$p_value, expected$p_value[[1]])
  expect_error(test(predict(fit, x), y = y[-1, ]), class = "manyridge_error_shape")
})

test_that("a factor of many levels is taken out as its indicators are", {
  withr::local_seed(15)
  level <- factor(rep(1:60, 3))
  views <- function() list(a = noise(180, 2) + noise(60, 1)[level], b = noise(180, 2))
  fit <- gp_cca_fit(views(), kernel = linear_kernel())
  new <- views()
  test <- function(covariates, ...) {
    withr::with_seed(1, permutation_test(..., block = 1, n = 999, covariates = covariates))
  }
  indicators <- model.matrix(~level)[, -1]
  expect_equal(test(level, fit, new), test(indicators, fit, new))
  expect_equal(test(level, new$a, new$b), test(indicators, new$a, new$b))
  expect_equal(test(level, new$a, new$b)$score, model_score(new$a, new$b, covariates = level))
})

test_that("sums by level give the enumeration, beside runs, other covariates and missing rows", {
  withr::local_seed(17)
  runs <- rep(1:2, c(13, 12))
  # The last level is all of the first rows, which some targets lack. `twin` follows from `site`.
  site <- factor(c(7, 7, sample(rep_len(1:6, 23))))
  covariates <- data.frame(site, age = rnorm(25), twin = sqrt(as.integer(site)))
  predictions <- noise(25, 7)
  y <- noise(25, 7) + 5 * as.integer(site)
  y[1:2, 6] <- y[c(9, 20), 7] <- NA
  terms <- model.matrix(~., covariates)
  exact <- sapply(5:7, function(j) {
    rows <- !is.na(y[, j])
    exact_p(predictions[rows, j], y[rows, j], runs[rows], 3, terms[rows, ])
  })
  for (adjust in c("fdr", "max")) {
    test <- function(switches) {
      permute_with_routes(switches, predictions, y, 3, draws, runs, covariates, adjust = adjust)
    }
    result <- test(list())
    expect_setequal(attr(result, "routes"), c("levels", "by_column"))
    expect_sampled(result$p_value[5:7], exact)
    plain <- test(list(levels = FALSE, by_column = FALSE))
    expect_length(attr(plain, "routes"), 0)
    expect_equal(result, plain, ignore_attr = TRUE)
  }
})

test_that("with `n` permutations, rows with NA equal rows left out", {
  withr::local_seed(18)
  runs <- sample(rep(1:3, c(40, 31, 2)))
  predictions <- noise(73, 12)
  y <- replace(noise(73, 12), sample(73 * 12, 30), NA)
  result <- permute_with_routes(list(), predictions, y, 4, 99, runs)
  expect_identical(attr(result, "routes"), "by_column")
  lanes <- list(by_column = FALSE)
  # Runs are shuffled in the order of their first rows.
  order <- order(match(runs, runs))
  for (j in 1:12) {
    rows <- order[!is.na(y[order, j])]
    alone <- permute_with_routes(lanes, predictions[rows, j], y[rows, j], 4, 99, runs[rows])
    expect_identical(alone$p_value, result$p_value[[j]])
  }
})

test_that("bad settings are refused by name", {
  fit <- ridge_fit(cars$speed, cars$dist, 1)
  refused <- function(..., says) {
    expect_error(permutation_test(fit, cars$speed, cars$dist, ...), says, class = "manyridge_error")
  }
  refused(says = "`block` must be given")
  refused(block = 0, says = "`block`")
  refused(block = 13, runs = rep(1:2, 25), says = "longest run \\(25 rows")
  refused(block = 1, n = 0, says = "`n`")
  refused(block = 1, runs = 1:3, says = "`runs`")
  refused(block = 1, covariates = cars$speed, says = "`covariates`")
  refused(block = 1, adjust = "holm", says = "`adjust`")
  expect_error(permutation_test(list(1)), "`fit`", class = "manyridge_error")
  expect_error(permutation_test(cars, block = 1), "`y`", class = "manyridge_error")
})
