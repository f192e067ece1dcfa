# Coverage of 95% intervals for breeding values, new records and fixed effects, in percent. The
# genotypes are real, from BGLR, and the traits are simulated.
# Rscript bench/calibration-intervals.R [wheat mice]

library(manyridge)

trait_count <- 300
candidate_count <- 100
locus_count <- 100

read_markers <- function(name) {
  found <- new.env()
  utils::data(list = name, package = "BGLR", envir = found)
  found[[paste0(name, ".X")]]
}

# Breeding values of variance `heritability`, from loci drawn anew for each trait.
simulate_values <- function(markers, heritability) {
  scale(replicate(trait_count, {
    drop(markers[, sample.int(ncol(markers), locus_count)] %*% stats::rnorm(locus_count))
  })) * sqrt(heritability)
}

measure_coverage <- function(markers, row_count, heritability) {
  markers <- markers[sample.int(nrow(markers), row_count + candidate_count), ]
  train <- seq_len(row_count)
  values <- simulate_values(markers, heritability)
  # One covariate is independent of the genotypes, and one follows the population's structure.
  covariates <- cbind(
    dose = stats::rnorm(nrow(markers)),
    origin = eigen(tcrossprod(scale(markers, scale = FALSE)), TRUE)$vectors[, 1] > 0
  )
  y <- values + rowSums(covariates) + stats::rnorm(length(values), sd = sqrt(1 - heritability))
  # The spaces' part is the difference from the average training row.
  values <- sweep(values, 2, colMeans(values[train, ]))
  measure_fit <- function(estimator) {
    fit <- estimator(markers[train, ], y[train, ], covariates = covariates[train, ])
    is_covered <- function(...) {
      part <- predict(fit, markers, covariates = FALSE, sd = TRUE, ...)
      abs(values - part$mean) <= 1.96 * part$sd
    }
    covered <- is_covered()
    whole <- predict(fit, markers[-train, ], covariates = covariates[-train, ], sd = TRUE)
    spread <- sqrt(sweep(whole$sd^2, 2, whole$residual_sd^2, "+"))
    effects <- tidy(fit, "coefficients", conf.int = TRUE)
    effects <- effects[effects$term %in% colnames(covariates), ]
    c(
      plug_in = mean(is_covered(plug_in = TRUE)[-train, ]), training = mean(covered[train, ]),
      candidates = mean(covered[-train, ]),
      records = mean(abs(y[-train, ] - whole$mean) <= 1.96 * spread),
      fixed = mean(effects$conf.low <= 1 & 1 <= effects$conf.high)
    )
  }
  c(measure_fit(ridge_reml), cv = measure_fit(ridge_cv)[c("candidates", "records", "fixed")])
}

options(width = 120)
sections <- commandArgs(trailingOnly = TRUE)
for (name in if (length(sections) > 0) sections else c("wheat", "mice")) {
  set.seed(1)
  markers <- read_markers(name)
  cases <- expand.grid(heritability = c(0.1, 0.4, 0.7), row_count = c(100, 200, 400))
  found <- do.call(mapply, c(measure_coverage, cases, list(MoreArgs = list(markers = markers))))
  print(cbind(data = name, cases, round(100 * t(found), 1)), row.names = FALSE)
}
