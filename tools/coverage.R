# Prints the share of R and of C lines that the tests run, and fails if either is under the floor.
floor_percent <- 90

Sys.setenv(NOT_CRAN = "true")
lines <- covr::tally_coverage(covr::package_coverage(), by = "line")
percent_by <- function(group) round(100 * c(tapply(lines$value > 0, group, mean)), 1)
languages <- percent_by(ifelse(startsWith(lines$filename, "R/"), "R", "C"))

print(cbind("least covered" = head(sort(percent_by(lines$filename)), 15)))
print(languages)
quit(status = as.integer(any(languages < floor_percent)))
