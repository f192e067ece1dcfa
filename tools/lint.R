# Lints every R file and vignette, with the settings in .lintr.
r_files <- function(folders) list.files(folders, "\\.R(md)?$", recursive = TRUE, full.names = TRUE)

# lintr does not look inside cli's templates, and takes a variable that only they use for unused.
used_in_template <- function(lint, lines) {
  name <- sub("^local variable .(.*). assigned but may not be used.*", "\\1", lint$message)
  rest <- lines[-seq_len(lint$line_number)]
  body <- rest[seq_len(match("}", rest, nomatch = length(rest)))]
  name != lint$message && any(grepl(paste0("\".*\\{[^\"]*\\b", name, "\\b.*\\}"), body))
}

# lintr reads one file at a time, so it is told the names that the `shared` files define.
lint_folders <- function(folders, shared = character()) {
  code <- unlist(lapply(shared, function(file) as.list(parse(file))))
  assignments <- Filter(function(step) is.call(step) && identical(step[[1]], quote(`<-`)), code)
  known <- attach(NULL, name = "shared")
  on.exit(detach("shared"))
  for (step in assignments) known[[deparse1(step[[2]])]] <- function(...) NULL
  unlist(recursive = FALSE, lapply(r_files(folders), function(file) {
    Filter(function(lint) !used_in_template(lint, readLines(file)), unclass(lintr::lint(file)))
  }))
}

lints <- lint_folders(c("R", "tools", "vignettes"))
lints <- c(lints, lint_folders("bench", shared = r_files("bench")))
library(testthat)
lints <- c(lints, lint_folders("tests", shared = Sys.glob("tests/testthat/helper-*.R")))
for (found in lints) print(found)
quit(status = as.integer(length(lints) > 0))
