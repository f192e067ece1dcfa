# R and C meet by names. A name that one side does not know must never change an answer in silence.
routines <- entry_points()
calls <- local_recorded_calls()

replay <- function(entry, args, job = new_job()) {
  withr::with_seed(1, .Call(routines[[entry]], args, job))
}

misspell <- function(values, name) {
  names(values)[names(values) == name] <- paste0(name, "_")
  values
}

test_that("the recorded calls reach every entry point", {
  expect_setequal(names(calls), names(routines))
})

test_that("a misspelt field is an error that names it, unless that call has no use for it", {
  for (entry in names(calls)) {
    for (args in calls[[entry]]) {
      wanted <- replay(entry, args)
      for (name in names(args)) {
        found <- tryCatch(replay(entry, misspell(args, name)), error = identity)
        if (inherits(found, "error")) {
          expect_match(conditionMessage(found), paste0("`", name, "` is missing"), fixed = TRUE)
        } else {
          expect_equal(found, wanted, label = paste(entry, "without", name))
        }
      }
    }
  }
})

test_that("a search refuses to guess a field that is missing, misspelt or of another type", {
  args <- calls$search[[1]]
  for (name in c("one_se", "pooled", "metric", "search")) {
    missing <- paste0("`", name, "` is missing")
    expect_error(replay("search", misspell(args, name)), missing)
    expect_error(replay("search", args[names(args) != name]), missing)
  }
  for (value in list(NULL, NA, 1, "TRUE", c(TRUE, FALSE))) {
    expect_error(replay("search", replace(args, "one_se", list(value))), "`one_se` is not TRUE or")
  }
  args$design <- misspell(args$design, "intercept")
  expect_error(replay("search", args), "`intercept` is missing")
})

test_that("every field of a job is needed", {
  job <- new_job()
  for (name in c("memory", "threads", "switches")) {
    expect_error(replay("machine", list(), misspell(job, name)), paste0("`", name, "` is missing"))
  }
})

test_that("an option is a known name, and never a position", {
  spoilt <- list(
    search = list(metric = "r3"), search = list(search = "guess"), validate = list(metric = "R2"),
    cca_solve = list(solver = "eig"), choose_inducing = list(pair = list(kind = "gaussian"))
  )
  for (i in seq_along(spoilt)) {
    entry <- names(spoilt)[[i]]
    with_option <- function(option) replay(entry, utils::modifyList(calls[[entry]][[1]], option))
    expect_error(with_option(spoilt[[i]]), "names no known option")
    expect_error(with_option(rapply(spoilt[[i]], function(name) 1L, how = "list")), "not a string")
  }
})

test_that("a switch names a fast route, and is TRUE or FALSE", {
  d <- simulate_space(20, 3)
  fit <- function(...) with_path(list(...), ridge_fit(d$x, d$y, 1))
  expect_error(fit(screenning = FALSE), "`screenning` names no fast route")
  expect_error(fit(spectrum = TRUE), "`spectrum` names no fast route")
  expect_error(fit(cholesky = NA), "`cholesky` is not TRUE or FALSE")
  expect_error(fit(cholesky = "off"), "`cholesky` is not TRUE or FALSE")
})
