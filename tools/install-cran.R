# usage: Rscript tools/install-cran.R LIBRARY PACKAGE...
# Installs into LIBRARY those of the packages that R cannot find.
args <- commandArgs(trailingOnly = TRUE)
.libPaths(c(args[[1]], .libPaths()))
absent <- function() Filter(function(name) !nzchar(system.file(package = name)), args[-1])

if (length(absent()) > 0) try(install.packages(absent(), lib = args[[1]], quiet = TRUE))
if (length(absent()) > 0) {
  stop("Install these in R, and then try again: install.packages(", deparse1(absent()), ")")
}
