simulate_confounded_views <- function(confounder) {
  simulate_view <- function() outer(confounder, c(2, -2, 2)) + rnorm(3 * length(confounder))
  list(a = simulate_view(), b = simulate_view())
}
withr::with_seed(1, {
  covariates <- data.frame(age = rnorm(600), sex = sample(c("f", "m"), 600, TRUE))
  views <- simulate_confounded_views(covariates$age + 2 * (covariates$sex == "m"))
})
train <- 1:200
training_views <- view_rows(views, train)
test_views <- view_rows(views, -train)
fit <- gp_cca_fit(training_views, covariates = covariates[train, ])
get_basis <- function(fit, rows) {
  terms <- new_cca_terms(fit, rows, as.matrix(rows), scoring = FALSE)$matrix
  terms[, colnames(terms) == "basis", drop = FALSE]
}

test_that("views that share only their covariates do not correlate under a nonlinear kernel", {
  # The standard error of these correlations is about 0.05, and linear terms leave about 0.8.
  expect_lt(abs(model_score(fit, test_views, covariates = covariates[-train, ])), 0.15)
  withr::local_seed(1)
  nested <- nested_cv(
    gp_cca_cv, training_views,
    kernels = rbf_kernel(), alphas = 0.01, covariates = covariates[train, ], outer = 2, cv = 2
  )
  expect_lt(abs(model_score(nested)), 0.25)
  expect_gt(permutation_test(nested, block = 1, n = 99)$p_value, 0.05)
  for (tested in list(fit, gp_cca_fit(training_views))) {
    test <- permutation_test(tested, test_views, 1, 99, covariates = covariates[-train, ])
    expect_gt(test$p_value, 0.01)
  }
})

test_that("a signal beyond the covariates is found, also in a small test set", {
  withr::local_seed(2)
  shared <- lapply(views, `+`, outer(rnorm(600), c(2, 2, 0)))
  fit <- gp_cca_fit(view_rows(shared, train), covariates = covariates[train, ])
  rows <- 201:230
  test <- permutation_test(fit, view_rows(shared, rows), 1, 99, covariates = covariates[rows, ])
  expect_lte(test$p_value, 0.05)
  clustered <- permutation_test(
    fit, view_rows(shared, -train),
    n = 99, covariates = covariates[-train, ], cluster = rep(1:100, each = 4)
  )
  expect_lte(clustered$p_value, 0.05)
})

test_that("the basis is orthogonal to the linear terms, and constant beyond the training range", {
  basis <- get_basis(fit, covariates[train, ])
  expect_equal(unname(crossprod(basis)), diag(200, floor(2 * sqrt(200))))
  expect_lt(max(abs(crossprod(model.matrix(~., covariates[train, ]), basis))), 1e-6)
  ages <- c(max(covariates$age[train]), 1e6, NA)
  outside <- get_basis(fit, data.frame(age = ages, sex = "f"))
  expect_equal(outside[2, ], outside[1, ])
  expect_true(all(is.na(outside[3, ])))
})

test_that("units and reference levels have no effect, and linear kernels get no basis", {
  recoded <- data.frame(sex = factor(covariates$sex, c("m", "f")), age = 5e4 - 365 * covariates$age)
  expected <- fitted(fit)
  expect_equal(fitted(gp_cca_fit(training_views, covariates = recoded[train, ])), expected)
  linear <- gp_cca_fit(training_views, kernel = linear_kernel(), covariates = covariates[train, ])
  expect_null(linear$terms$basis)
})

test_that("each component's permutations are widened by its own heteroscedasticity", {
  withr::local_seed(3)
  terms <- cbind(1, basis = rep(0:1, 5000))
  scores <- replicate(2, cbind(rnorm(1e4), rnorm(1e4) * terms[, 2]), simplify = FALSE)
  plan <- add_basis_to_plan(list(covariates = matrix(1, 1e4), widen = 1), terms, scores)
  expect_equal(plan$widen, c(1, sqrt(2)), tolerance = 0.05)
})
