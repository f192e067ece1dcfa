fit_traits <- function(x, y, ...) ridge_reml(x, y, multitrait = TRUE, ...)

# The dense kernels of the genes, optionally the herd, and the residual.
build_trait_kernels <- function(data, has_herd = FALSE, weights = rep(1, nrow(data$y))) {
  centred <- scale(data$genes, colSums(data$genes * weights) / sum(weights), FALSE)
  herd <- if (has_herd) list(outer(data$herd, data$herd, "==") + 0)
  c(list(tcrossprod(centred)), herd, list(diag(1 / weights)))
}

compute_missing_r2 <- function(fit, data) {
  is_missing <- is.na(data$y)
  1 - mean((impute_targets(fit) - data$whole)[is_missing]^2) / stats::var(data$whole[is_missing])
}

test_that("each route and rank gives the dense model's predictions, errors and likelihood", {
  set.seed(1)
  data <- simulate_related_traits()
  data$y[1:2, ] <- NA
  # The first trait cannot estimate one covariate.
  covariates <- cbind(age = data$age, pen = is.na(data$y[, 1]) & seq_len(60) > 30)
  cases <- expand.grid(spaces = 1:2, by_spectrum = c(TRUE, FALSE), rank = c(2, 3))
  for (case in split(cases, seq_len(nrow(cases)))) {
    withr::local_options(manyridge.routes = list(trait_spectrum = case$by_spectrum))
    x <- data[c("genes", "herd")[seq_len(case$spaces)]]
    fit <- fit_traits(x, data$y, covariates = covariates, weights = data$weights, rank = case$rank)
    expect_true(all(fit$converged))
    uses_spectrum <- case$by_spectrum && case$spaces == 1 && case$rank == 3
    expect_equal("trait_spectrum" %in% fit$routes, uses_spectrum)
    kernels <- build_trait_kernels(data, case$spaces == 2, data$weights)
    dense <- solve_dense_traits(get_trait_covariances(fit), kernels, cbind(1, covariates), data$y)
    found <- predict(fit, x, covariates = covariates, sd = TRUE, plug_in = TRUE)
    is_estimable <- !(col(data$y) == 1 & covariates[, "pen"] == 1)
    expect_equal(!is.na(unname(found$mean)), is_estimable)
    expect_equal(found$mean[is_estimable], dense$signal$mean[is_estimable], tolerance = 1e-6)
    expect_equal(found$sd[is_estimable]^2, dense$signal$errors[is_estimable], tolerance = 1e-6)
    expect_equal(impute_targets(fit)[is_estimable], dense$cells[is_estimable], tolerance = 1e-6)
    genes <- predict(fit, spaces = "genes", sd = TRUE, plug_in = TRUE)
    expect_equal(unname(genes$mean), dense$first_space$mean, tolerance = 1e-6)
    priors <- outer(diag(kernels[[1]]), fit$reml$variances["genes", ])
    expect_equal(reliability(fit), 1 - dense$first_space$errors / priors, tolerance = 1e-6)
    if (case$rank == 3) expect_equal(c(logLik(fit)), dense$log_likelihood)
  }
})

test_that("the covariances are at the dense likelihood's maximum, singular or not", {
  for (seed in 1:2) {
    set.seed(seed)
    data <- simulate_related_traits(50, 2)
    fit <- fit_traits(data[c("genes", "herd")[1:seed]], data$y)
    kernels <- build_trait_kernels(data, seed == 2)
    form_covariances <- function(entries) {
      roots <- asplit(matrix(entries, 3), 2)
      lapply(roots, function(root) tcrossprod(matrix(append(root, 0, 2), 2)))
    }
    compute_loss <- function(entries) {
      compute_dense_likelihood(form_covariances(entries), kernels, matrix(1, 50), data$y)
    }
    start <- rep(c(1, 0, 1), length(kernels)) * rep(c(0.15, if (seed == 2) 0.5, 1), each = 3)
    optimum <- stats::optim(
      start, compute_loss,
      method = "BFGS", control = list(fnscale = -1, reltol = 1e-13, ndeps = 1e-5 + 0 * start)
    )
    expect_equal(c(logLik(fit)), optimum$value, tolerance = 1e-7)
    expect_equal(get_trait_covariances(fit), form_covariances(optimum$par), tolerance = 1e-3)
  }
})

test_that("standard errors are the delta method on the dense average information", {
  set.seed(2)
  data <- simulate_related_traits(80, 3)
  fit <- fit_traits(data["genes"], data$y, rank = 3)
  covariances <- get_trait_covariances(fit)
  kernels <- build_trait_kernels(data)
  entries <- which(lower.tri(diag(3), TRUE))
  units <- lapply(entries, function(at) replace(0 * diag(3), at, 1))
  units <- lapply(units, function(unit) pmax(unit, t(unit)))
  derivatives <- unlist(lapply(kernels, function(k) lapply(units, kronecker, k)), recursive = FALSE)
  dense <- solve_dense_traits(covariances, kernels, matrix(1, 80), data$y)
  parameter_covariance <- solve(dense$information(derivatives))
  unpack <- function(values) {
    lapply(asplit(matrix(values, 6), 2), function(own) Reduce(`+`, Map(`*`, own, units)))
  }
  estimates <- unlist(lapply(covariances, `[`, entries))
  compute_variances <- function(statistic) {
    slopes <- sapply(seq_along(estimates), function(k) {
      shift <- 1e-6 * (seq_along(estimates) == k)
      (statistic(unpack(estimates + shift)) - statistic(unpack(estimates - shift))) / 2e-6
    })
    rowSums((slopes %*% parameter_covariance) * slopes)
  }
  correlate <- function(parts) unlist(lapply(parts, function(part) cov2cor(part)[lower.tri(part)]))
  table <- trait_correlations(fit)
  expect_equal(table$space, rep(c("genes", "residual"), each = 3))
  expect_equal(table$target_1[1:3], c("trait1", "trait1", "trait2"))
  expect_equal(table$target_2[1:3], c("trait2", "trait3", "trait3"))
  expect_equal(table$correlation, correlate(covariances))
  # The linearisation of covariance - correlation * sd * sd, scaled to be that of a correlation.
  compute_errors_at <- function(shifts) {
    ends <- pmin(pmax(table$correlation + shifts, -1), 1)
    multiply_sds <- function(parts) {
      unlist(lapply(parts, function(part) sqrt(outer(diag(part), diag(part)))[lower.tri(part)]))
    }
    variances <- compute_variances(function(parts) (correlate(parts) - ends) * multiply_sds(parts))
    sqrt(variances) / multiply_sds(covariances)
  }
  errors <- 1.96 * sqrt(compute_variances(correlate))
  expected <- pmax(compute_errors_at(-errors), compute_errors_at(errors))
  expect_equal(table$std_error, expected, tolerance = 1e-2)
  compute_shares <- function(parts) {
    1 / (1 + diag(parts[[2]]) / (diag(parts[[1]]) * c(fit$reml$sizes)))
  }
  expect_equal(tidy(fit)$share_se^2, compute_variances(compute_shares), tolerance = 1e-2)
  predict_signal <- function(parts) {
    c(solve_dense_traits(parts, kernels, matrix(1, 80), data$y)$signal$mean)
  }
  expect_equal(
    c(predict(fit, sd = TRUE)$sd^2 - dense$signal$errors), 2 * compute_variances(predict_signal),
    tolerance = 1e-2
  )
})

test_that("the default reports the maximum, and predicts from a mixture with the single fits", {
  set.seed(14)
  data <- simulate_related_traits(80, 3)
  for (spaces in 1:2) {
    x <- data[seq_len(spaces)]
    fit <- fit_traits(x, data$y)
    maximum <- fit_traits(x, data$y, rank = 3)
    single <- ridge_reml(x, data$y)
    expect_equal(trait_correlations(fit), trait_correlations(maximum))
    expect_equal(logLik(fit), logLik(maximum))
    df <- 3 * (spaces + 1)
    statistic <- 2 * (c(logLik(fit)) - sum(logLik(single))) * (1 - 2 * df / sum(!is.na(data$y)))
    weight <- 1 - ((df + 2 * sqrt(2 * df)) / statistic)^2
    expect_equal(fit$reml$traits$weight, weight, tolerance = 1e-3)
    covariances <- Map(
      function(own, variances) weight * own + (1 - weight) * diag(variances),
      get_trait_covariances(fit), asplit(single$reml$variances, 1)
    )
    kernels <- build_trait_kernels(data, spaces == 2)
    dense <- solve_dense_traits(covariances, kernels, matrix(1, 80), data$y)
    found <- predict(fit, x, sd = TRUE, plug_in = TRUE)
    expect_equal(unname(found$mean), dense$signal$mean, tolerance = 1e-3)
    expect_equal(unname(found$sd^2), dense$signal$errors, tolerance = 1e-3)
    expect_equal(unname(impute_targets(fit)), dense$cells, tolerance = 1e-3)
  }
})

test_that("unrelated traits get the single-trait predictions by default", {
  set.seed(15)
  genes <- matrix(rnorm(50 * 40), 50)
  y <- draw_trait_effects(cbind(genes / sqrt(40), diag(50)), 4, 0)
  y[runif(200) < 0.3] <- NA
  expected <- impute_targets(ridge_reml(genes, y))
  expect_equal(impute_targets(fit_traits(genes, y)), expected, tolerance = 1e-3)
})

test_that("the default is of low rank where the exact system is too large or too slow", {
  choose_rank <- function(...) choose_trait_rank(choose_trait_system(...))
  expect_equal(choose_rank(rep(11000, 2), 11000, 2), 1)
  expect_equal(choose_rank(rep(3000, 6), 3000, 2), 5)
  expect_null(choose_rank(rep(1000, 4), 1000, 2))
  expect_null(choose_rank(rep(7000, 2), 10000, 1))
})

test_that("one trait gives the single-trait fit", {
  set.seed(3)
  data <- simulate_related_traits(80)
  single <- ridge_reml(data[1:2], data$y[, 1], weights = data$weights, covariates = data$age)
  joint <- update(single, multitrait = TRUE)
  expect_equal(variance_components(joint), variance_components(single), tolerance = 1e-2)
  expect_equal(coef(joint), coef(single), tolerance = 1e-3)
  expect_equal(vcov(joint), vcov(single), tolerance = 1e-3)
  expect_equal(BIC(joint), BIC(single), tolerance = 1e-6)
  expect_equal(nrow(trait_correlations(joint)), 0)
})

test_that("traits that share no row have a genetic correlation and no residual one", {
  set.seed(4)
  data <- simulate_related_traits(200, 2, missing = 0)
  data$y[cbind(1:200, 1:2)] <- NA
  fit <- fit_traits(data$genes, data$y)
  expect_false("trait_spectrum" %in% fit$routes)
  table <- trait_correlations(fit)
  expect_gt(table$correlation[[1]], 0.3)
  expect_equal(is.na(table$std_error), c(FALSE, TRUE))
  expect_equal(attr(logLik(fit), "df"), 7)
  expect_equal(impute_targets(fit)[is.na(data$y)], fitted(fit)[is.na(data$y)], tolerance = 1e-6)
})

test_that("many traits get a low rank, which helps related ones and spares unrelated ones", {
  set.seed(5)
  data <- simulate_related_traits(120, 12)
  fit <- fit_traits(data$genes, data$y)
  expect_output(print(fit), "rank [1-6] plus a diagonal")
  single <- compute_missing_r2(ridge_reml(data$genes, data$y), data)
  expect_gt(compute_missing_r2(fit, data), single + 0.05)
  pair <- trait_correlations(fit_traits(data$genes, data$y[, c(3, 7)]))
  expect_equal(trait_correlations(fit, targets = c(3, 7)), pair, tolerance = 1e-6)
  own <- trait_correlations(fit, refit = FALSE)
  expect_equal(own$correlation[1:11], cov2cor(get_trait_covariances(fit)[[1]])[-1, 1])
  expect_error(logLik(fit), "logLik", class = "manyridge_error_unsupported")

  data$whole <- draw_trait_effects(cbind(data$genes / sqrt(40), diag(120)), 12, 0)
  data$y <- replace(data$whole, is.na(data$y), NA)
  single <- compute_missing_r2(ridge_reml(data$genes, data$y), data)
  expect_gt(compute_missing_r2(fit_traits(data$genes, data$y), data), single - 0.01)
})

test_that("the default is unstructured for up to six traits, if the cells are enough", {
  set.seed(13)
  is_low_rank <- function(row_count, count) {
    data <- simulate_related_traits(row_count, count, missing = 0)
    fit_traits(data$genes, data$y)$reml$traits$is_low_rank
  }
  expect_equal(mapply(is_low_rank, c(60, 60, 20), c(6, 7, 6)), c(FALSE, TRUE, TRUE))
})

test_that("the order and the units of rows and traits change nothing", {
  set.seed(6)
  for (count in c(3, 8)) {
    data <- simulate_related_traits(count = count)
    rows <- sample(60)
    units <- 10^(4 * seq_len(count) - 12)
    expected <- impute_targets(fit_traits(data$genes, data$y))
    changed <- sweep(data$y, 2, units, "*")[rows, count:1]
    found <- impute_targets(fit_traits(1e5 * data$genes[rows, ], changed))
    expect_equal(sweep(found[order(rows), count:1], 2, units, "/"), expected, tolerance = 1e-3)
  }
})

test_that("empty and constant targets leave the others as they were", {
  set.seed(7)
  data <- simulate_related_traits()
  expect_warning(
    fit <- fit_traits(data$genes, cbind(flat = 2, data$y, empty = NA)),
    class = "manyridge_warning_empty_target"
  )
  expected <- fit_traits(data$genes, data$y)
  filled <- cbind(flat = 2, impute_targets(expected), empty = NA)
  expect_equal(impute_targets(fit), filled, tolerance = 1e-4)
  errors <- cbind(flat = 0, predict(expected, sd = TRUE)$sd, empty = NA)
  expect_equal(predict(fit, sd = TRUE)$sd, errors, tolerance = 1e-2)
  expect_equal(sum(is.na(trait_correlations(fit)$correlation)), 2 * 7)
})

test_that("the methods of a fit agree with its predictions", {
  set.seed(8)
  data <- simulate_related_traits()
  x <- data[c("genes", "herd")]
  fit <- fit_traits(x, data$y, covariates = data$age)
  expect_equal(cbind(1, data$age, data$genes, diag(12)[data$herd, ]) %*% coef(fit), fitted(fit))
  duals <- coef(fit, type = "dual")
  expect_equal(build_trait_kernels(data, TRUE)[[2]] %*% duals$herd, predict(fit, spaces = "herd"))
  expect_equal(rowSums(predict(fit, split = TRUE), dims = 2), fitted(fit))
  expect_identical(impute_targets(unserialize(serialize(fit, NULL))), impute_targets(fit))
  expect_identical(coef(update(fit)), coef(fit))
  single <- update(fit, multitrait = FALSE)
  p_values <- variance_components(single)$p_value
  expect_equal(variance_components(fit)$p_value, p_values, tolerance = 1e-3)
  expect_gt(c(logLik(fit)), sum(logLik(single)))
  expect_equal(AIC(fit, single)$df, c(24, 5, 5, 5))
  expect_output(print(summary(fit)), "Covariances between targets: unstructured")

  nested <- nested_cv(ridge_reml, x, data$y, multitrait = TRUE, outer = rep(1:2, each = 30))
  half <- fit_traits(list(genes = data$genes[31:60, ], herd = data$herd[31:60]), data$y[31:60, ])
  expect_equal(nested$predictions[1:30, ], predict(half, x)[1:30, ], tolerance = 1e-5)

  curved <- fit_traits(x, data$y, kernel = list(rbf_kernel(6), linear_kernel()), n_inducing = 20)
  points <- data$genes[curved$inducing$genes, ]
  kernel <- kernel_matrix(rbf_kernel(6), data$genes, points)
  expect_equal(kernel %*% coef(curved)$genes, predict(curved, spaces = "genes"), tolerance = 1e-6)
})

test_that("a fit that did not converge says so", {
  set.seed(9)
  for (count in c(3, 8)) {
    data <- simulate_related_traits(count = count)
    expect_warning(
      fit <- fit_traits(data$genes, data$y, max_iter = 1),
      class = "manyridge_warning_not_converged"
    )
    expect_false(any(fit$converged))
    expect_output(print(fit), "Not converged")
  }
})

test_that("what would be wrong or too large is rejected by name", {
  set.seed(10)
  data <- simulate_related_traits()
  fit <- fit_traits(data[1:2], data$y)
  unsupported <- "manyridge_error_unsupported"
  expect_error(partition_variance(fit, data[1:2], data$whole), "partition_", class = unsupported)
  expect_error(update(fit, average = TRUE), "average", class = "manyridge_error_argument")
  expect_error(ridge_reml(data$genes, data$y, rank = 2), "rank", class = "manyridge_error_argument")
  expect_error(trait_correlations(ridge_reml(data$genes, data$y)), "multitrait")
  expect_error(fit_traits(data$genes, 0 * data$y), class = "manyridge_error_constant")
  expect_error(fit_traits(data$genes, NA * data$y), class = "manyridge_error_missing")
  expect_error(fit_traits(cbind(data$genes, 1e9 * data$age), data$y), "Column 41")
  tall <- matrix(rnorm(12000), 6000)
  too_large <- "manyridge_error_size"
  expect_error(
    fit_traits(list(tall, tall^2), cbind(tall, tall^3), rank = 4), "20,000",
    class = too_large
  )
  many <- matrix(rnorm(20 * 201), 20)
  expect_error(fit_traits(data$genes[1:20, ], many, rank = 201), "20 targets")
  wide <- fit_traits(data$genes[1:20, ], many)
  expect_error(reliability(wide), "200 targets", class = too_large)
  expect_error(trait_correlations(wide), "refit = FALSE", class = too_large)
  expect_true(all(is.na(tidy(wide, "coefficients", targets = 1)$std.error)))
})

test_that("impute_targets() fills only the missing cells of any ridge fit", {
  set.seed(11)
  data <- simulate_related_traits()
  fit <- ridge_cv(data$genes, data$y)
  expect_equal(impute_targets(fit), ifelse(is.na(data$y), fitted(fit), data$y))
  expect_equal(impute_targets(fit, targets = "trait2"), impute_targets(fit)[, 2, drop = FALSE])
  expect_null(dim(impute_targets(ridge_fit(data$genes, data$y[, 1], 1))))
  fit <- update(fit, control = ridge_control(keep_data = FALSE))
  expect_error(impute_targets(fit), class = "manyridge_error_no_data")
})

test_that("the heat map has a panel per space, with each correlation's value", {
  set.seed(12)
  data <- simulate_related_traits()
  table <- trait_correlations(fit_traits(data["genes"], data$y))
  path <- withr::local_tempfile()
  withr::with_pdf(path, expect_invisible(plot(table)), compress = FALSE, useKerning = FALSE)
  page <- paste(readLines(path, encoding = "latin1"), collapse = "")
  for (text in c("genes", "residual", "trait3", sprintf("%.2f", table$correlation))) {
    expect_match(page, paste0("(", text, ")"), fixed = TRUE)
  }
  expect_error(plot(table[0, ]), class = "manyridge_error_shape")
})
