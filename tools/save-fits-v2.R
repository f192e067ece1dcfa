# Writes fits-v2.rds: each kind of object in format 2, with the results of its methods. Run it from
# the package's root, on version 0.2.0.
library(manyridge)
helpers <- new.env()
source("tests/testthat/helper-saved-fits.R", helpers)
source("tests/testthat/helper-files.R")
set.seed(3)
# Rounded values compress better.
draw_columns <- function(n, p, prefix) {
  matrix(round(rnorm(n * p), 2), n, dimnames = list(NULL, paste0(prefix, seq_len(p))))
}
draw_data <- function(n) {
  a <- draw_columns(n, 3, "a")
  b <- draw_columns(n, 2, "b") + a[, 1:2]
  site <- factor(rep_len(c("north", "south", "east", "west"), n))
  y <- cbind(u = a[, 1] + b[, 2] + as.integer(site), v = sin(a[, 2]) + a[, 3])
  genotypes <- matrix(rbinom(n * 24, 2, 0.5), n)
  genotypes[c(2, n + 5)] <- NA
  list(
    a = a, spaces = list(a = a, b = b), y = y + draw_columns(n, 2, "y") / 4, genotypes = genotypes,
    views = list(a = a, b = b, c = a[, 3:2] + draw_columns(n, 2, "c") / 2),
    wide = cbind(a, draw_columns(n, 21, "w")), factors = list(a = a, site = site),
    dominant = cbind(a, draw_columns(n, 20, "w"), time = 1e9 + 1e6 * seq_len(n)),
    covariates = data.frame(batch = rep_len(c("p", "q", "r"), n), age = seq_len(n))
  )
}
train <- draw_data(20)
test <- draw_data(10)
y <- train$y
y_missing <- replace(y, c(3, 27), NA)
weights <- c(0, rep_len(1:3, 19))
z <- train$covariates
absent <- train$views
absent$c[1:4, ] <- NA
compute_gram <- function(data) kernel_matrix(rbf_kernel(2), data$a, train$a)
to_sparse <- function(data) Matrix::Matrix(data$wide * (abs(data$wide) > 0.7), sparse = TRUE)
in_base <- function(f) `environment<-`(f, baseenv())
squared <- in_base(function(a, b) (1 + tcrossprod(a, b))^2)
absolute_error <- in_base(function(y, predicted) -colMeans(abs(y - predicted)))
lean <- ridge_control(keep_data = FALSE)
rbf <- rbf_kernel()

record_case <- function(fit, new = NULL, covariates = NULL) {
  stopifnot(inherits(fit, "manyridge_nested") || identical(fit$format_version, 2L))
  case <- list(fit = fit, new = new, new_y = test$y, covariates = covariates)
  c(case, list(results = helpers$call_saved_fit_methods(case)))
}
# `select` is the name of x in the data, or a function of the data that returns x.
record_ridge <- function(estimator, select, ..., targets = y, covariates = NULL) {
  get_x <- if (is.character(select)) function(data) data[[select]] else select
  fit <- estimator(get_x(train), targets, ..., covariates = covariates)
  record_case(fit, get_x(test), if (!is.null(covariates)) test$covariates)
}
cases <- list(
  ridge_fit = record_ridge(ridge_fit, "a", c(0.5, Inf), intercept = FALSE),
  ridge_cv = record_ridge(ridge_cv, "a", scale = TRUE, weights = weights, targets = y_missing),
  ridge_loo = record_ridge(ridge_cv, "wide", cv = "loo", rule = "one_se"),
  ridge_covariates = record_ridge(ridge_cv, "a", covariates = z),
  ridge_lean = record_ridge(ridge_cv, "a", control = lean),
  custom_metric = record_ridge(ridge_cv, "a", metric = absolute_error),
  dominant = record_ridge(ridge_cv, "dominant"),
  lagged = record_ridge(ridge_cv, function(data) lagged(data$a, 0:1)),
  sparse = record_ridge(ridge_cv, to_sparse),
  imputed = record_ridge(ridge_cv, function(data) impute_mean(data$genotypes)),
  kernel_fit = record_ridge(kernel_ridge_fit, "a", 0.1, kernel = polynomial_kernel(2)),
  kernel_cv = record_ridge(kernel_ridge_cv, "a", kernel = additive_kernel(matern_kernel())),
  kernel_function = record_ridge(kernel_ridge_cv, "a", kernel = squared),
  precomputed = record_ridge(kernel_ridge_cv, compute_gram, kernel = precomputed_kernel()),
  inducing = record_ridge(kernel_ridge_cv, "a", kernel = rbf, n_inducing = 6),
  group_fit = record_ridge(group_ridge_fit, "spaces", c(0.5, 2)),
  group_cv = record_ridge(group_ridge_cv, "spaces", covariates = z, targets = y_missing),
  group_random = record_ridge(banded_ridge_cv, "spaces", search = search_random(3)),
  group_grid = record_ridge(group_ridge_cv, "spaces", search = search_grid(cbind(1:2, 2:1))),
  group_gradient = record_ridge(group_ridge_cv, "spaces", search = search_gradient(tol = 1e-3)),
  weighted_kernels = record_ridge(weighted_kernel_ridge_fit, "spaces", c(0, 1), kernel = rbf),
  multiple_kernels = record_ridge(
    multiple_kernel_ridge_cv, "spaces",
    kernel = list(rbf, linear_kernel()), per_target = FALSE
  ),
  reml = record_ridge(ridge_reml, "a"),
  reml_dual = record_ridge(ridge_reml, "wide", average = TRUE),
  reml_spaces = record_ridge(ridge_reml, "spaces"),
  reml_average = record_ridge(ridge_reml, "spaces", average = TRUE),
  reml_factor = record_ridge(ridge_reml, "factors"),
  reml_rows = record_ridge(
    ridge_reml, "spaces",
    weights = weights, covariates = z, targets = y_missing
  ),
  reml_precomputed = record_ridge(ridge_reml, compute_gram, kernel = precomputed_kernel()),
  reml_inducing = record_ridge(ridge_reml, "a", kernel = rbf, n_inducing = 6),
  cca_rows = record_case(
    gp_cca_fit(train$views, 2, covariates = z, weights = weights), test$views, test$covariates
  ),
  cca_absent = record_case(gp_cca_cv(absent, kernels = linear_kernel(), cv = 3), test$views),
  cca_ard = record_case(gp_cca_cv(train$spaces, kernels = rbf, cv = 3, ard = TRUE), test$spaces),
  cca_inducing = record_case(gp_cca_fit(train$spaces, n_inducing = 6), test$spaces),
  nested_ridge = record_case(nested_cv(ridge_cv, train$a, y_missing, covariates = z, outer = 2)),
  nested_spaces = record_case(nested_cv(group_ridge_cv, train$spaces, y, outer = 2)),
  nested_reml = record_case(nested_cv(ridge_reml, train$a, y, outer = 2)),
  nested_cca = record_case(nested_cv(gp_cca_cv, train$spaces, kernels = rbf, cv = 2, outer = 2))
)

# A fit holds the absolute path of its .bed file. The fixture holds a relative one in its place.
path <- file.path(normalizePath(tempdir(), "/"), "genotypes.bed")
write_bed(train$genotypes, path)
bed <- record_case(
  ridge_reml(impute_mean(BEDMatrix::BEDMatrix(path, 20, 24)), y), impute_mean(test$genotypes)
)
bed$fit <- rapply(bed$fit, function(x) replace(x, x == path, basename(path)), "character",
  how = "replace"
)
bed$genotypes <- train$genotypes
saveRDS(c(cases, list(bed = bed)), "tests/testthat/fixtures/fits-v2.rds", compress = "xz")
