# Held-out correlation with and without learned length scales. For simulated data, also how often
# importance ranks the two useful columns first.
# Rscript bench/cca-relevance.R [splits] [files.rds, each with a list `views` or `train`] ...

library(manyridge)

arguments <- commandArgs(trailingOnly = TRUE)
splits <- if (length(arguments) > 0) as.integer(arguments[[1]]) else 10

take <- function(views, rows) lapply(views, function(x) x[rows, , drop = FALSE])

# Two columns of `a` give two of `b`, through `link`. The other columns are noise.
simulate <- function(link, noise_a, noise_b, n = 460) {
  u <- matrix(stats::runif(2 * n, -2, 2), n)
  noise <- function(count) matrix(stats::rnorm(n * count), n)
  linked <- link(u[, 1], u[, 2]) + 0.2 * noise(2)
  list(a = cbind(u, noise(noise_a)), b = cbind(linked, noise(noise_b)))
}
curves <- function(u, v) cbind(sin(2 * u) + v^2 / 2, cos(2 * v) + u^2 / 2)
product <- function(u, v) cbind(u * v, 0)

compare <- function(name, draw, trained, useful = NULL) {
  found <- vapply(seq_len(splits), function(seed) {
    set.seed(seed)
    views <- draw()
    train <- sample.int(nrow(views[[1]]), trained)
    plain <- gp_cca_cv(take(views, train))
    learned <- gp_cca_cv(take(views, train), ard = TRUE)
    scores <- vapply(list(plain, learned), model_score, 0, take(views, -train))
    ranked <- NA
    if (!is.null(useful)) {
      lost <- feature_importance(learned, take(views, -train))
      ranked <- setequal(order(-lost$importance[lost$view == "a"])[seq_along(useful)], useful)
    }
    # A component that is zero has no correlation, and counts as 0.
    c(replace(scores, is.na(scores), 0), learned$cv_score > plain$cv_score, ranked)
  }, numeric(4))
  cat(sprintf(
    "%-24s plain %.3f  ard %.3f (least %.3f)  chosen %d, ranked %d, of %d\n",
    name, mean(found[1, ]), mean(found[2, ]), min(found[2, ]), sum(found[3, ]), sum(found[4, ]),
    splits
  ))
}

for (file in arguments[-1]) {
  data <- readRDS(file)
  views <- Filter(is.matrix, c(data$views, data$train))
  compare(basename(file), function() views, round(0.7 * nrow(views[[1]])))
}
spectra <- list(nir = unclass(pls::gasoline$NIR), octane = cbind(pls::gasoline$octane))
compare("gasoline", function() spectra, 42)
for (link in c("curves", "product")) {
  for (noise_b in c(0, 30)) {
    draw <- function() simulate(get(link), 30, noise_b)
    compare(paste(link, "noise 30 +", noise_b), draw, 160, useful = 1:2)
  }
}
