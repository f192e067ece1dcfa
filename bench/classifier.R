# Ridge classifiers beside scikit-learn's, in CPU seconds. To share its BLAS, run
#
#   RACE_SCRIPT=bench/classifier.R bench/race/race

source("bench/measure.R")

simulate_classes <- function(rows, columns, classes, alphas) {
  y <- sample(classes, rows, replace = TRUE)
  means <- matrix(stats::rnorm(classes * columns, sd = 0.5 / columns^0.25), classes)
  x <- means[y, ] + stats::rnorm(rows * columns)
  data <- list(x = x, y = y, folds = rep_len(1:5, rows), alphas = alphas)
  directory <- tempfile()
  dir.create(directory)
  for (name in names(data)) writeBin(as.double(data[[name]]), file.path(directory, name))
  run_peer <- function(task) {
    arguments <- c("bench/classifier.py", directory, dim(x), task)
    scan(text = system2(Sys.getenv("PYTHON"), arguments, TRUE), quiet = TRUE)
  }
  c(data, list(directory = directory, run_peer = run_peer))
}

run_sections(list(
  classes = function() {
    for (shape in list(c(1000, 50, 8), c(500, 2000, 8), c(500, 2000, 2))) {
      d <- simulate_classes(shape[[1]], shape[[2]], shape[[3]], 10^c(-1, 2, 5))
      train <- d$folds > 1
      ours <- unlist(lapply(d$alphas, function(alpha) {
        predict(ridge_fit(d$x[train, ], factor(d$y[train]), alpha), d$x[!train, ])
      }))
      d$run_peer("classes")
      theirs <- readBin(file.path(d$directory, "classes"), "double", length(ours))
      report(toString(shape), list(predictions = length(ours), different = sum(ours != theirs)))
    }
  },
  speed = function() {
    d <- simulate_classes(1000, 20000, 8, 10^(3:5))
    compare_times <- function(label, theirs, ...) {
      used <- system.time(fit <- suppressWarnings(
        ridge_cv(d$x, factor(d$y), ..., control = quiet), "manyridge_warning_grid_edge"
      ))
      ours <- used[["user.self"]] + used[["sys.self"]]
      report(label, list(
        ours = ours, alpha = fit$alpha[[1]], sklearn = theirs[[1]], its_alpha = theirs[[2]],
        ratio = theirs[[1]] / ours
      ))
    }
    theirs <- d$run_peer("folds")
    compare_times("5 folds, accuracy", theirs, d$alphas, cv = d$folds, metric = "accuracy")
    compare_times("the same by squared error", theirs, d$alphas, cv = d$folds)
    compare_times("our default grid, accuracy", theirs, cv = d$folds, metric = "accuracy")
    compare_times("leave one out, squared error", d$run_peer("loo"), d$alphas, cv = "loo")
  },
  tall = function() {
    d <- simulate_classes(1e5, 30, 8, 1)
    seconds <- best_seconds(lapply(c(accuracy = "accuracy", neg_mse = "neg_mse"), function(metric) {
      function() ridge_cv(d$x, factor(d$y), metric = metric, control = quiet)
    }))
    report("100,000 x 30, default grid", c(seconds, ratio = seconds[[1]] / seconds[[2]]))
  }
))
