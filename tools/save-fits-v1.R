# Writes fits-v1.rds: fits in format 1, which every later version of the package must still read.
# A new format gets a new file; this one stays as it is.
library(manyridge)
set.seed(1)
draw <- function(n, names) matrix(rnorm(n * length(names)), n, dimnames = list(NULL, names))
x <- list(a = draw(24, c("a1", "a2", "a3")), b = draw(24, c("b1", "b2")))
new <- list(a = draw(4, c("a1", "a2", "a3")), b = draw(4, c("b1", "b2")))
x$b[, 1] <- x$b[, 1] + x$a[, 1]
y <- cbind(u = x$a[, 1] + x$b[, 2], v = sin(x$a[, 2])) + draw(24, 1:2) / 3
y[3, "v"] <- NA
covariates <- data.frame(site = rep(c("north", "south"), 12), age = 1:24)

saved <- function(fit, ...) {
  args <- list(...)
  list(fit = fit, args = args, prediction = do.call(predict, c(list(fit), args)))
}
fits <- list(
  primal = saved(ridge_cv(x$a, y, scale = TRUE), new$a),
  dual = saved(kernel_ridge_cv(x$a, y, kernel = rbf_kernel()), new$a),
  spaces = saved(
    group_ridge_cv(x, y, covariates = covariates), new,
    split = TRUE, covariates = covariates[1:4, ]
  ),
  cca = saved(gp_cca_fit(x, 2), new, sd = TRUE)
)
saveRDS(fits, "tests/testthat/fixtures/fits-v1.rds", compress = "xz")
