# The searches on fresh rows, and the gradient search beside himalaya's.
# Rscript bench/searches.R [fresh gradient]; `gradient` runs through bench/race/race, as
# RACE_SCRIPT=bench/searches.R bench/race/race gradient

source("bench/measure.R")

compare_searches <- function(label, x, y, newdata, new_y, cv = 5) {
  searches <- list(
    equal = search_random(1),
    random = search_random(100),
    adaptive = search_adaptive()
  )
  for (name in names(searches)) {
    time <- system.time(
      fit <- group_ridge_cv(x, y, search = searches[[name]], cv = cv, control = quiet)
    )
    report(
      paste(label, name),
      list(
        seconds = time[["elapsed"]],
        validation = mean(fit$cv_score),
        fresh = mean(model_score(fit, newdata, new_y))
      )
    )
  }
}

on_fresh_rows <- function() {
  for (widths in list(rep(400, 2), rep(200, 4), rep(70, 12), rep(10, 20))) {
    d <- simulate_targets(1500, widths, 500)
    rows <- function(keep) lapply(d$x, function(space) space[keep, ])
    compare_searches(
      paste(length(widths), "spaces,"),
      rows(1:500),
      d$y[1:500, ],
      rows(-(1:500)),
      d$y[-(1:500), ]
    )
  }
}

against_hyper_gradient <- function() {
  options(race_dir = "bench/race")
  race <- new.env()
  source("bench/race/race.R", race)
  workload <- list(job = "hyper_gradient", settings = list(cv = 5))
  d <- simulate_targets(500, rep(600, 3), 300)
  print(race$time_peers(workload, d), digits = 7, row.names = FALSE)
  starts <- list(adaptive = search_adaptive(), equal = search_random(1))
  for (name in names(starts)) {
    search <- search_gradient(starts[[name]])
    time <- system.time(
      fit <- multiple_kernel_ridge_cv(d$x, d$y, search = search, intercept = FALSE, control = quiet)
    )
    cat("search_gradient from", name, time[["elapsed"]], format(mean(fit$cv_mse), digits = 7), "\n")
  }
}

run_sections(list(fresh = on_fresh_rows, gradient = against_hyper_gradient))
