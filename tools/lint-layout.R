# Checks the shape of the sources: small folders, no circles of dependence, and calls in their own
# layer. Each check returns its complaints as a character vector.

most_c_files <- 14

crowded_folders <- function(sources) {
  counts <- table(dirname(sources))
  crowded <- counts[counts > most_c_files]
  sprintf("%s has %d C files; the limit is %d.", names(crowded), crowded, most_c_files)
}

# A row for each header that a file includes. As for the compiler, a quoted path starts from the
# file's own folder, or else from src.
includes <- function(files) {
  do.call(rbind, lapply(files, function(file) {
    pattern <- '^\\s*#\\s*include\\s*"([^"]+)".*'
    headers <- sub(pattern, "\\1", grep(pattern, readLines(file), value = TRUE))
    beside <- file.path(dirname(file), headers)
    found <- replace(file.path("src", headers), file.exists(beside), beside[file.exists(beside)])
    data.frame(from = rep(normalizePath(file), length(found)), to = normalizePath(found))
  }))
}

# A row for each of the package's objects that a file names. S3 dispatch names no method.
r_uses <- function(files) {
  steps <- lapply(files, parse)
  defined <- lapply(steps, function(code) {
    assignments <- Filter(function(step) is.call(step) && identical(step[[1]], quote(`<-`)), code)
    vapply(assignments, function(step) deparse1(step[[2]]), "")
  })
  homes <- stats::setNames(rep(files, lengths(defined)), unlist(defined))
  do.call(rbind, Map(function(file, code) {
    globals <- lapply(code, function(step) codetools::findGlobals(as.function(list(step))))
    used <- intersect(unlist(globals), names(homes))
    data.frame(from = rep(file, length(used)), to = unname(homes[used]))
  }, files, steps))
}

# The circles that tsort finds, once `node` has turned each path into what it is a part of.
circles <- function(edges, what, node = identity) {
  pairs <- unique(paste(node(edges$from), node(edges$to)))
  report <- tempfile()
  failed <- system2("tsort", input = pairs, stdout = FALSE, stderr = report) != 0
  if (failed) c(paste0("There is a circle among ", what, ":"), readLines(report))
}

# Calls that belong to one directory of src, and the files outside it that make them.
misplaced_calls <- function(sources, pattern, directories) {
  outside <- sources[!grepl(directories, sources)]
  calls <- vapply(outside, function(file) any(grepl(pattern, readLines(file))), NA)
  sprintf("%s calls %s, which belongs in %s.", outside[calls], pattern, directories)
}

c_files <- list.files("src", "\\.[ch]$", recursive = TRUE, full.names = TRUE)
sources <- grep("\\.c$", c_files, value = TRUE)
included <- includes(c_files)
included[] <- lapply(included, substring, nchar(normalizePath(".")) + 2)

complaints <- c(
  crowded_folders(sources),
  misplaced_calls(sources, "route_chosen|route_switch", "src/cost/|src/core/routes"),
  misplaced_calls(sources, "F77_CALL", "src/linalg/|src/core/blas_library"),
  circles(included, "the C modules", tools::file_path_sans_ext),
  circles(included, "the folders of src", dirname),
  circles(r_uses(Sys.glob("R/*.R")), "the R files")
)
writeLines(complaints)
quit(status = as.integer(length(complaints) > 0))
