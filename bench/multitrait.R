# ridge_reml(multitrait = TRUE) beside GEMMA, a dense optimiser and BGLR's Multitrait, in one run.
# It needs BGLR, and `gemma` on the PATH.

source("bench/measure.R")
source("tests/testthat/helper-multitrait.R")
bglr <- new.env()
utils::data(list = c("wheat", "mice"), package = "BGLR", envir = bglr)

compute_kinship <- function(markers) {
  kinship <- tcrossprod(scale(markers, scale = FALSE))
  unname(kinship / mean(diag(kinship)))
}

fit_kinship <- function(kinship, y) {
  ridge_reml(kinship, y, kernel = precomputed_kernel(), multitrait = TRUE, control = quiet)
}

# Every tenth marker, and the 17 biochemical traits adjusted for sex.
sample_mice <- function(row_count) {
  markers <- bglr$mice.X
  rows <- sample(nrow(markers), row_count)
  traits <- sapply(bglr$mice.pheno[16:32], function(trait) {
    stats::resid(stats::lm(trait ~ bglr$mice.pheno$GENDER, na.action = "na.exclude"))
  })
  list(x = markers[rows, seq(1, ncol(markers), 10)] + 0, y = traits[rows, ])
}

# GEMMA's REML estimates of the null model's two covariances. It needs a marker to test.
run_gemma <- function(kinship, y) {
  directory <- withr::local_tempdir()
  withr::local_dir(directory)
  write_table <- function(x, path) utils::write.table(x, path, row.names = FALSE, col.names = FALSE)
  write_table(kinship, "kinship")
  write_table(y, "traits")
  writeLines(toString(c("marker", "A", "T", stats::rbinom(nrow(y), 2, 0.5))), "markers")
  arguments <- c("-g markers -p traits -k kinship -lmm 1 -nrp 1e-9 -n", seq_len(ncol(y)))
  system2("gemma", arguments, stdout = FALSE, stderr = FALSE)
  lines <- readLines("output/result.log.txt")
  lapply(c("Vg", "Ve"), function(name) {
    first <- grep(paste("REMLE estimate for", name), lines)
    upper <- matrix(0, ncol(y), ncol(y))
    upper[upper.tri(upper, TRUE)] <- scan(text = lines[first + seq_len(ncol(y))], quiet = TRUE)
    upper + t(upper) - diag(diag(upper))
  })
}

# The largest difference of an entry, for traits of unit variance.
compute_difference <- function(ours, theirs) max(abs(unlist(ours) - unlist(theirs)))

# BGLR's predictions leave out the residual. This adds its mean given the row's observed cells.
impute_by_bglr <- function(x, y) {
  prior <- list(type = "UN", df0 = ncol(y) + 1, S0 = diag(ncol(y)))
  utils::capture.output(fit <- BGLR::Multitrait(
    y, list(list(K = compute_kinship(x), model = "RKHS", Cov = prior)),
    resCov = prior, nIter = 1500, burnIn = 500, verbose = FALSE, saveAt = tempfile()
  ))
  predictions <- fit$ETAHat
  for (row in which(rowSums(!is.na(y)) > 0)) {
    seen <- !is.na(y[row, ])
    duals <- solve(fit$resCov$R[seen, seen], (y - fit$ETAHat)[row, seen])
    predictions[row, ] <- predictions[row, ] + fit$resCov$R[, seen, drop = FALSE] %*% duals
  }
  predictions
}

# Masks 30% of the cells, and reports their correlations with each prediction and the CPU seconds.
compare_with_bglr <- function(label, x, y) {
  y <- scale(y)
  masked <- replace(y, stats::runif(length(y)) < 0.3, NA)
  score <- function(predictions) {
    mean(diag(stats::cor(replace(y, !is.na(masked), NA), predictions, use = "pairwise")))
  }
  time_cpu <- function(work) sum(system.time(work)[1:2])
  ridge_reml(x[1:50, ], y[1:50, 1:2], multitrait = TRUE)
  ours_s <- time_cpu({
    ours <- impute_targets(ridge_reml(x, masked, multitrait = TRUE, control = quiet))
  })
  bglr_s <- time_cpu(theirs <- impute_by_bglr(x, masked))
  report(label, list(
    ours = score(ours), bglr = score(theirs), ours_s = ours_s, bglr_s = bglr_s,
    ratio = bglr_s / ours_s
  ))
}

run_sections(list(
  gemma = function() {
    mice <- sample_mice(1000)
    for (count in 2:5) {
      data <- if (count < 5) list(x = bglr$wheat.X, y = bglr$wheat.Y[, 1:count]) else mice
      rows <- stats::complete.cases(data$y[, 1:count])
      kinship <- compute_kinship(data$x[rows, ])
      y <- scale(data$y[rows, 1:count])
      ours <- get_trait_covariances(fit_kinship(kinship, y))
      theirs <- run_gemma(kinship, y)
      likelihoods <- vapply(
        list(ours, theirs), compute_dense_likelihood, 0,
        kernels = list(kinship, diag(nrow(y))), terms = matrix(1, nrow(y)), y = y
      )
      report(paste(count, "traits"), list(
        difference = compute_difference(ours, theirs), log_likelihood_gain = -diff(likelihoods)
      ))
    }
  },
  dense = function() {
    for (count in 2:5) {
      data <- simulate_related_traits(80, count, missing = 0.3)
      kernels <- list(compute_kinship(data$genes), diag(80))
      y <- scale(data$y)
      is_lower <- lower.tri(diag(count), TRUE)
      form_covariances <- function(entries) {
        roots <- asplit(matrix(entries, ncol = 2), 2)
        lapply(roots, function(root) tcrossprod(replace(diag(count), is_lower, root)))
      }
      start <- rep(diag(0.7, count)[is_lower], 2)
      optimum <- stats::nlminb(start, function(entries) {
        -compute_dense_likelihood(form_covariances(entries), kernels, matrix(1, 80), y)
      })
      fit <- fit_kinship(kernels[[1]], y)
      report(paste(count, "traits"), list(
        difference = compute_difference(get_trait_covariances(fit), form_covariances(optimum$par)),
        log_likelihood_gain = c(logLik(fit)) + optimum$objective
      ))
    }
  },
  wheat = function() {
    for (mask in 1:4) compare_with_bglr(paste("mask", mask), bglr$wheat.X, bglr$wheat.Y)
  },
  mice = function() with(sample_mice(700), compare_with_bglr("700 mice", x, y))
))
