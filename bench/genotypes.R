# From a .bed file to heritabilities and breeding values, beside plink2's relationship matrix and a
# fit on that. It needs plink2 and the BEDMatrix package.
# usage: Rscript bench/genotypes.R [INDIVIDUALS MARKERS]

source("bench/measure.R")
shape <- as.integer(commandArgs(trailingOnly = TRUE))
if (length(shape) == 0) shape <- c(5000L, 200000L)
stem <- tempfile("genotypes")

plink <- function(...) {
  threads <- manyridge:::native_machine()$threads
  status <- system2("plink2", c(..., "--threads", threads, "--out", stem), stdout = FALSE)
  if (status != 0) stop("plink2 failed.")
}

# Two per cent of the calls are missing. Four traits have a heritability of a half, and their table
# is in another order than the file.
set.seed(1)
plink("--dummy", shape, 0.02, "--seed", 1, "--make-bed")
local({
  bed <- suppressMessages(BEDMatrix::BEDMatrix(stem, simple_names = TRUE))
  causal <- as.matrix(impute_mean(bed[, sample(shape[[2]], 500)]))
  traits <- scale(causal %*% matrix(stats::rnorm(500 * 4), 500)) + stats::rnorm(shape[[1]] * 4)
  table <- data.frame(id = rownames(bed), trait = traits)[sample(shape[[1]]), ]
  utils::write.csv(table, paste0(stem, ".csv"), row.names = FALSE)
})

found <- new.env()

from_file <- function() {
  bed <- suppressMessages(BEDMatrix::BEDMatrix(stem, simple_names = TRUE))
  data <- align_rows(bed, traits = utils::read.csv(paste0(stem, ".csv")), by = "id")
  fit <- ridge_reml(impute_mean(data$bed), data$traits[-1], scale = TRUE, control = quiet)
  found$shares <- variance_components(fit)
  found$file <- predict(fit, covariates = FALSE)
}

from_kernel <- function() {
  ids <- utils::read.table(paste0(stem, ".fam"))[[2]]
  kernel <- readBin(paste0(stem, ".rel.bin"), "double", length(ids)^2)
  attributes(kernel) <- list(dim = rep(length(ids), 2), dimnames = list(ids, ids))
  traits <- utils::read.csv(paste0(stem, ".csv"), row.names = 1)[ids, ]
  fit <- ridge_reml(kernel, traits, kernel = precomputed_kernel(), control = quiet)
  variance_components(fit)
  found$kernel <- predict(fit, covariates = FALSE)
}

ours <- measure(from_file)
whole_peak <- process_megabytes("VmHWM")
relationships <- seconds_of(function() plink("--bfile", stem, "--make-rel", "square", "bin"))
on_kernel <- seconds_of(from_kernel)

report("from the .bed", list(seconds = ours$seconds, process_peak_mb = whole_peak))
report("plink2 --make-rel, and a fit on it", list(plink2 = relationships, fit = on_kernel))
report("ratio of the times", list(ratio = ours$seconds / (relationships + on_kernel)))
# The two scale the markers and treat missing calls a little differently.
report("breeding values", list(least_correlation = min(diag(cor(found$file, found$kernel)))))
unlink(paste0(stem, ".*"))
