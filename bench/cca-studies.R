# What covariates leave of a shared site, and what a mostly missing view costs the other two.
# Rscript bench/cca-studies.R [draws]

library(manyridge)

arguments <- commandArgs(trailingOnly = TRUE)
seeds <- 1000 + seq_len(if (length(arguments) > 0) as.integer(arguments[[1]]) else 20)

take <- function(views, rows) lapply(views, function(x) x[rows, , drop = FALSE])
noise <- function(n, count) matrix(stats::rnorm(n * count), n)
estimators <- list(fit = gp_cca_fit, tuned = gp_cca_cv)

# Scores that vary in one site alone correlate noisily, so the test rows are many.
site_scores <- function(seed, trained, tested = 10000) {
  set.seed(seed)
  n <- trained + tested
  site <- sample(5, n, replace = TRUE)
  spread <- exp(stats::rnorm(5, sd = 0.6))
  views <- lapply(c(a = 4, b = 6), function(p) noise(n, p) * spread[site] + noise(5, p)[site, ])
  site <- factor(site)
  train <- seq_len(trained)
  vapply(estimators, function(estimator) {
    fit <- suppressWarnings(estimator(take(views, train), covariates = site[train]))
    model_score(fit, take(views, -train), covariates = site[-train])
  }, 0)
}

for (trained in c(100, 200)) {
  largest <- apply(abs(vapply(seeds, site_scores, numeric(2), trained)), 1, max)
  writeLines(sprintf("site, %d rows, %-5s  largest |score| %.3f", trained, names(largest), largest))
}

designs <- list(
  straight = function(z, n) {
    lapply(c(a = 1, b = 2, c = 3), function(i) outer(z, 2:-1) + noise(n, 4))
  },
  curved = function(z, n) {
    views <- list(a = cbind(z, 0, 0), b = cbind(z^2, sin(2 * z), 0), c = cbind(tanh(z), abs(z), 0))
    lapply(views, function(x) unname(x) + 0.3 * noise(n, 3))
  },
  unrelated = function(z, n) {
    list(a = cbind(z, 0) + 0.3 * noise(n, 2), b = cos(2 * z) + 0.3 * noise(n, 2), c = noise(n, 5))
  }
)
estimators$points <- function(x) gp_cca_cv(x, n_inducing = 30)

losses <- function(seed, design, trained, tested = 2000) {
  set.seed(seed)
  views <- design(stats::runif(trained + tested, -2, 2), trained + tested)
  train <- take(views, seq_len(trained))
  train$c[-sample.int(trained, trained / 10), ] <- NA
  test <- take(views[1:2], -seq_len(trained))
  vapply(estimators, function(estimator) {
    model_score(estimator(train[1:2]), test) - model_score(estimator(train), test)
  }, 0)
}

for (name in names(designs)) {
  for (trained in c(100, 200)) {
    lost <- vapply(seeds, losses, numeric(3), designs[[name]], trained)
    cat(sprintf(
      "%-9s %d rows, %-6s  loses %6.3f on average, %.3f at most, over 0.03 in %d of %d\n",
      name, trained, rownames(lost), rowMeans(lost), apply(lost, 1, max), rowSums(lost > 0.03),
      length(seeds)
    ), sep = "")
  }
}
