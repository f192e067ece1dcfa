# The size of permutation_test() on a classifier's nested cross-validation, at a nominal 5%.
#
#   Rscript bench/calibration-classifier.R DRAWS [haxby.rds]
#
# The file is a list of `bold` (scans by voxels), `category` (scans by indicators) and `run`. With
# it, the script decodes those scans; without it, it simulates other designs.
library(manyridge)
set.seed(1)
control <- ridge_control(progress = FALSE)
draw_count <- as.integer(commandArgs(TRUE)[[1]])
file <- commandArgs(TRUE)[2]

report_size <- function(label, p_values) {
  rejected <- sum(p_values <= 0.05)
  upper <- stats::binom.test(rejected, length(p_values))$conf.int[[2]]
  size <- rejected / length(p_values)
  cat(sprintf("| %s | %d | %.1f%% | %.1f%% |\n", label, length(p_values), 100 * size, 100 * upper))
}

compute_p_value <- function(...) permutation_test(..., n = 199)$p_value

# The outer folds' scores of nested_cv() for many factors at once, which share the decompositions.
predict_label_sets <- function(x, label_sets, run, alphas) {
  indicators <- do.call(cbind, lapply(label_sets, \(y) diag(nlevels(y))[y, ]))
  set <- rep(seq_along(label_sets), each = nlevels(label_sets[[1]]))
  scores <- indicators
  for (test in split(seq_along(run), run)) {
    tuned <- suppressWarnings(classes = "manyridge_warning_grid_edge", ridge_cv(
      x[-test, ], indicators[-test, ], alphas,
      cv = run[-test], metric = "neg_mse", control = control
    ))
    best <- max.col(rowsum(t(tuned$cv_path), set), "last")
    fit <- ridge_fit(x[-test, ], indicators[-test, ], alphas[best][set], control = control)
    scores[test, ] <- predict(fit, x[test, ])
  }
  lapply(split(seq_along(set), set), function(columns) scores[, columns])
}

decode_haxby <- function(haxby) {
  category <- factor(c(NA, colnames(haxby$category))[1 + haxby$category %*% 1:8])
  x <- scale_runs(haxby$bold, haxby$run)
  decoded <- nested_cv(ridge_cv, x, category, cv = haxby$run, outer = haxby$run, control = control)
  print(decoded)
  print(permutation_test(decoded, block = 9, runs = haxby$run, n = 99999))

  x <- x[!is.na(category), ]
  run <- haxby$run[!is.na(category)]
  block <- (seq_along(run) - 1) %/% 9
  label_sets <- replicate(draw_count, simplify = FALSE, {
    factor(rep(c(replicate(max(run), sample(8))), each = 9))
  })
  for (alphas in list(10^(2:6), 1, 1e8)) {
    template <- suppressWarnings(classes = "manyridge_warning_grid_edge", nested_cv(
      ridge_cv, x, label_sets[[1]], alphas,
      cv = run, outer = run, control = control
    ))
    scores <- predict_label_sets(x, label_sets, run, alphas)
    stopifnot(isTRUE(all.equal(scores[[1]], unname(template$predictions))))
    p_values <- mapply(scores, label_sets, FUN = function(predictions, labels) {
      template$predictions[] <- predictions
      template$y$data[] <- diag(8)[labels, ]
      result <- manyridge:::new_nested_classifier(template, labels)
      c(
        "block = 9" = compute_p_value(result, block = 9, runs = run),
        "cluster" = compute_p_value(result, cluster = block),
        "block = 1, which is wrong" = compute_p_value(result, block = 1, runs = run)
      )
    })
    for (test in rownames(p_values)) {
      report_size(paste0("Haxby, alphas ", toString(alphas), "; ", test), p_values[test, ])
    }
  }
}

simulate_designs <- function() {
  draw_noise <- function(rows, columns) matrix(stats::rnorm(rows * columns), rows)
  decode <- function(...) nested_cv(ridge_cv, ..., control = control)
  designs <- list(
    "60 x 100, 3 classes, stratified folds" = function() {
      compute_p_value(decode(draw_noise(60, 100), gl(3, 20)), block = 1)
    },
    "100 x 3, classes of 70 and 30, balanced accuracy" = function() {
      y <- factor(rep(1:2, c(70, 30)))
      result <- decode(draw_noise(100, 3), y, weights = 1 / table(y)[y])
      compute_p_value(result, block = 1, metric = "balanced_accuracy")
    },
    "20 subjects of 2 to 8 rows, a label per subject" = function() {
      subject <- rep(1:20, rep_len(2:8, 20))
      x <- draw_noise(20, 30)[subject, ] + draw_noise(length(subject), 30)
      result <- decode(x, sample(gl(2, 10))[subject], cv = subject, outer = subject %% 5)
      compute_p_value(result, cluster = subject)
    },
    "120 x 20, labels and features follow a covariate" = function() {
      age <- stats::rnorm(120)
      y <- cut(age + stats::rnorm(120, sd = 0.5), c(-Inf, -0.5, 0.5, Inf))
      compute_p_value(decode(draw_noise(120, 20) + age, y, covariates = age), block = 1)
    }
  )
  for (label in names(designs)) report_size(label, replicate(draw_count, designs[[label]]()))
}

cat("| case | tests | size | its upper 95% limit |\n| --- | --- | --- | --- |\n")
if (is.na(file)) simulate_designs() else decode_haxby(readRDS(file))
