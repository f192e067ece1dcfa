library(manyridge)

cat("Wheat yield in four environments, from markers and pedigree (CIMMYT, from BGLR)\n\n")
wheat <- new.env()
data("wheat", package = "BGLR", envir = wheat)
train <- wheat$wheat.sets > 2
lines_of <- function(rows) {
  list(markers = wheat$wheat.X[rows, ], pedigree = wheat$wheat.A[rows, train])
}
yield <- wheat$wheat.Y
colnames(yield) <- paste0("env", colnames(yield))
fit <- multiple_kernel_ridge_cv(
  lines_of(train), yield[train, ],
  kernel = list(markers = rbf_kernel(), pedigree = precomputed_kernel()),
  cv = wheat$wheat.sets[train]
)
print(fit)

cat("\nAccuracy on", sum(!train), "held-out lines:\n")
score <- function(...) model_score(fit, lines_of(!train), yield[!train, ], ...)
shares <- score(split = TRUE)
rownames(shares) <- paste("  R2 from", rownames(shares))
print(round(rbind(correlation = score(metric = "correlation"), R2 = score(), shares), 3))

cat("\nA simulated time series. Only `words` matters; `drift` and the noise vary slowly.\n\n")
set.seed(1)
draw_series <- function(columns, memory) {
  scale(matrix(stats::filter(matrix(rnorm(1500 * columns), 1500), memory, "recursive"), 1500))
}
x <- list(words = draw_series(40, 0), drift = draw_series(200, 0.9))
y <- x$words %*% matrix(rnorm(40 * 5000, sd = 0.06), 40) + draw_series(5000, 0.5)
select_rows <- function(rows) lapply(x, function(space) space[rows, ])
searches <- list(default = search_adaptive(), "equal weights" = search_random(1))
for (name in names(searches)) {
  seconds <- system.time(
    fit <- group_ridge_cv(select_rows(1:1000), y[1:1000, ], search = searches[[name]])
  )[["elapsed"]]
  r2 <- mean(model_score(fit, select_rows(-(1:1000)), y[-(1:1000), ]))
  cat(sprintf("%-14s mean test R2 %.3f, for 5,000 targets in %.2f s\n", name, r2, seconds))
}
cat("The BLAS is", blas_info()$name, "\n")
