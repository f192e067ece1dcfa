library(testthat)
library(manyridge)

# CRAN limits a check's run time, so it gets only these files, which call every estimator.
# NOT_CRAN=true, the variable that testthat::skip_on_cran() reads, selects all files.
cran_files <- c(
  "boundary", "cca-cv", "cca-fit", "cca-methods", "compare", "inducing-formula", "kernels",
  "noise-ceiling", "peers", "platform", "plot", "records", "reml", "runs", "searches", "solvers"
)
stopifnot(file.exists(sprintf("testthat/test-%s.R", cran_files)))
on_cran <- !isTRUE(as.logical(Sys.getenv("NOT_CRAN")))

test_check("manyridge", filter = if (on_cran) sprintf("^(%s)$", paste(cran_files, collapse = "|")))
