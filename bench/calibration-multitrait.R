# Coverage of a multi-trait fit's 95% intervals, for traits simulated on 500 wheat lines.
# The argument is the number of draws per case.

library(manyridge)
helpers <- new.env()
sys.source("tests/testthat/helper-multitrait.R", helpers)
utils::data("wheat", package = "BGLR")
draw_count <- as.integer(c(commandArgs(trailingOnly = TRUE), 100)[[1]])
markers <- scale(wheat.X[1:500, ], scale = FALSE)
markers <- markers / sqrt(mean(rowSums(markers^2)))

measure_coverage <- function(count, heritability, genetic, residual, missing) {
  values <- sqrt(heritability) * helpers$draw_trait_effects(markers, count, genetic)
  y <- values + sqrt(1 - heritability) * helpers$draw_trait_effects(diag(500), count, residual)
  y[stats::runif(length(y)) < missing] <- NA
  fit <- ridge_reml(markers, y, multitrait = TRUE, control = ridge_control(progress = FALSE))
  table <- trait_correlations(fit, targets = seq_len(if (count > 6) 2 else count))
  is_residual <- table$space == "residual"
  errors <- abs(table$correlation - ifelse(is_residual, residual, genetic))
  is_covered <- errors < 1.96 * table$std_error
  found <- predict(fit, markers[1:50, ], covariates = FALSE, sd = TRUE)
  100 * c(
    of_genetic = mean(is_covered[!is_residual]), of_residual = mean(is_covered[is_residual]),
    of_values = mean(abs(found$mean - values[1:50, ]) < 1.96 * found$sd),
    converged = all(fit$converged)
  )
}

cases <- data.frame(
  count = c(2, 2, 3, 3, 5, 10), heritability = c(0.5, 0.3, 0.3, 0.6, 0.4, 0.4),
  genetic = c(0, 0.5, 0.3, 0.8, 0.5, 0.5), residual = c(0, 0.2, 0.5, 0, 0.2, 0.2),
  missing = c(0, 0.3, 0, 0.3, 0.1, 0.1)
)
options(width = 120)
set.seed(1)
for (case in split(cases, seq_len(nrow(cases)))) {
  coverages <- rowMeans(replicate(draw_count, do.call(measure_coverage, case)), na.rm = TRUE)
  print(cbind(case, rbind(round(coverages, 1))), row.names = FALSE)
}
