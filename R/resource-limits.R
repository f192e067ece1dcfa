# The cores and the memory that a scheduler, a container or the user allows this process.

session <- new.env(parent = emptyenv())

#' The upper limit on the default thread count, as an integer
#' @importFrom parallelly availableCores
#' @noRd
get_core_count <- function() {
  # availableCores() costs as much as a small fit, and only these can change within a session.
  variables <- Sys.getenv(c("OMP_NUM_THREADS", "_R_CHECK_LIMIT_CORES_"), names = FALSE)
  key <- list(variables, Sys.getpid(), getOption("mc.cores"))
  if (!identical(session$core_key, key)) {
    # OMP_NUM_THREADS may list a count for each level of nesting.
    requested <- strtoi(sub(",.*", "", variables[[1]]), 10)
    count <- if (isTRUE(requested > 0)) requested else availableCores()
    session$core_count <- as.integer(count)
    session$core_key <- key
  }
  session$core_count
}

#' The smallest memory limit of this process's cgroup and its ancestors in bytes, or `Inf`
#' @param membership A string: the file that lists the process's cgroups.
#' @param mount A string: the directory at which the cgroup hierarchies are mounted.
#' @noRd
read_cgroup_memory_limit <- function(membership = "/proc/self/cgroup", mount = "/sys/fs/cgroup") {
  read_files <- function(paths) unlist(lapply(paths[file.access(paths, 4) == 0], readLines))
  # A line is "id:controllers:path", and version 2 lists no controllers.
  lines <- grep("^[0-9]+:(|(.*,)?memory(,[^:]*)?):/", read_files(membership), value = TRUE)
  groups <- strsplit(sub("^[^:]*:[^:]*:", "", lines), "/", fixed = TRUE)
  ancestors <- unique(unlist(lapply(groups, Reduce, f = file.path, accumulate = TRUE)))
  limits <- read_files(c(
    file.path(mount, ancestors, "memory.max"),
    file.path(mount, "memory", ancestors, "memory.limit_in_bytes")
  ))
  min(as.double(setdiff(limits, "max")), Inf)
}
