# Runs the tests on the installed package, and ends with their count. FILTER, a regular expression,
# picks some of the files.
Sys.setenv(NOT_CRAN = "true")
results <- as.data.frame(testthat::test_dir(
  "tests/testthat", Sys.getenv("FILTER", ""),
  package = "manyridge", load_package = "installed", reporter = "summary", stop_on_failure = FALSE
))
failed <- results$failed > 0 | results$error
cat(sum(!failed & !results$skipped), " passed, ", sum(failed), " failed\n", sep = "")
quit(status = as.integer(any(failed)))
