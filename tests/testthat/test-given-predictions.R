given_pair <- function() {
  withr::local_seed(1)
  y <- matrix(rnorm(90, 5), 30, dimnames = list(paste0("s", 1:30), c("a", "b", "c")))
  list(y = y, predictions = y + rnorm(90))
}

test_that("given predictions score as the fit that made them", {
  y <- given_pair()$y
  x <- given_pair()$predictions
  fit <- ridge_fit(x, y, 1)
  weights <- rep(0:2, 10)
  for (metric in c("r2", "neg_mse", "correlation")) {
    expect_equal(
      model_score(predict(fit, x), y = y, metric = metric, weights = weights),
      model_score(fit, x, y, metric, weights = weights)
    )
  }
})

test_that("every form is read, by name, and NA on either side is a gap", {
  y <- given_pair()$y
  predictions <- given_pair()$predictions
  y[1:2, "a"] <- predictions[3, "a"] <- predictions[4, "c"] <- NA
  expected <- diag(cor(y, predictions, use = "pairwise"))
  score <- function(predictions, y) model_score(predictions, y, "correlation")
  expect_equal(score(predictions, y[, 3:1]), expected)
  expect_equal(score(as.data.frame(predictions), data.frame(id = "z", y)), expected)
  expect_equal(score(unname(predictions), y), expected)
  expect_equal(score(predictions[, 2], y[, 2]), expected[[2]])
  expect_equal(score(1:30, y[, 2]), cor(1:30, y[, 2]))
  pair <- as_scored_pair(predictions, y[, 3:1])
  expect_equal(pair$observed(2:3), y[, 2:3], ignore_attr = TRUE)
  expect_equal(pair$predicted(2:3), predictions[, 2:3], ignore_attr = TRUE)
})

test_that("a factor of many levels is regressed out on each target's own rows", {
  withr::local_seed(3)
  covariates <- data.frame(age = rnorm(150), site = factor(rep(1:30, 5)))
  y <- matrix(rnorm(450), 150) + as.integer(covariates$site)
  predictions <- y + rnorm(450)
  y[covariates$site == 4, 2] <- y[c(1, 77), 3] <- NA
  weights <- runif(150)
  expected <- sapply(1:3, function(j) {
    both <- cbind(y[, j], predictions[, j])
    left <- weighted.residuals(lm(both ~ ., covariates, weights = weights))
    errors <- left[, 1] - left[, 2]
    c(1 - sum(errors^2) / sum(left[, 1]^2), crossprod(left)[1, 2] / sqrt(prod(colSums(left^2))))
  })
  score <- function(metric) model_score(predictions, y, metric, weights, covariates)
  expect_equal(rbind(score("r2"), score("correlation")), expected)
  neg_mse <- function(observed, predicted, weights) {
    -colSums(weights * (observed - predicted)^2) / sum(weights)
  }
  expect_equal(score(neg_mse), score("neg_mse"))
})

test_that("covariates are regressed out of both sides", {
  y <- given_pair()$y
  predictions <- given_pair()$predictions
  covariates <- data.frame(site = gl(3, 10), age = c(NA, sqrt(2:30)))
  weights <- rep(0:2, 10)
  left <- function(values) {
    residuals(lm(values ~ ., covariates, weights = weights)) * sqrt(weights[-1])
  }
  expect_equal(
    model_score(predictions, y, weights = weights, covariates = covariates),
    1 - colSums(left(y - predictions)^2) / colSums(left(y)^2)
  )
})

test_that("predictions that do not go with their targets are refused", {
  y <- given_pair()$y
  predictions <- given_pair()$predictions
  expect_refusal(model_score(predictions), "argument", "`y` must be given")
  expect_refusal(model_score(predictions, y, split = TRUE), "argument", "split")
  expect_refusal(model_score(predictions, y[-1, ]), "shape", "`predictions` has 30")
  expect_refusal(model_score(predictions, unname(y[, -1])), "shape", "`predictions` has 3")
  expect_refusal(model_score(predictions[, 0], y), "shape", "no columns")
  expect_refusal(model_score(predictions, y[, -1]), "names", "lacks the column")
  expect_refusal(model_score(predictions, y[30:1, ]), "names", "different order")
  expect_refusal(model_score(replace(predictions, 2, Inf), y), "missing", "`predictions` has 1")
  expect_refusal(model_score(letters, y), "type", "predictions")
})
