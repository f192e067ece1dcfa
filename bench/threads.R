# Elapsed and CPU seconds of the race's jobs at several thread counts.
# Rscript bench/threads.R 1,16 scans strong

source("bench/measure.R")

arguments <- commandArgs(trailingOnly = TRUE)
for (name in arguments[-1]) {
  set.seed(1)
  workload <- workloads[[name]]
  data <- do.call(workload$simulate, workload$size)
  for (thread_count in strsplit(arguments[[1]], ",")[[1]]) {
    # The jobs take the default control.
    control <- ridge_control
    formals(control)[c("threads", "progress")] <- list(as.integer(thread_count), FALSE)
    utils::assignInNamespace("ridge_control", control, "manyridge")
    times <- system.time(do.call(ours[[workload$job]], c(list(data), workload$settings)))
    report(paste(name, thread_count), c(elapsed = times[["elapsed"]], cpu = sum(times[1:2])))
  }
}
