# A fit's progress is a function of the fraction done, or NULL when none is shown.

#' Start a progress bar that ends with the calling function
#' @param control A `ridge_control()`.
#' @param env The frame whose exit closes the bar.
#' @param label A string.
#' @noRd
new_progress <- function(control, env = parent.frame(), label = "Fitting") {
  if (!control$progress) {
    return(NULL)
  }
  force(env)
  steps <- 1000
  bar <- NULL
  reached <- 0
  # C first reports after 50 ms, so a small fit never pays for a bar.
  function(fraction) {
    bar <<- bar %||% cli::cli_progress_bar(label, total = steps, current = FALSE, .envir = env)
    reached <<- max(reached, min(floor(steps * fraction), steps - 1))
    cli::cli_progress_update(id = bar, set = reached)
  }
}

#' The part of a progress function between two fractions
#' @param progress `NULL` or a function.
#' @param from,to Numbers from 0 to 1.
#' @noRd
progress_span <- function(progress, from, to) {
  width <- to - from
  if (!is.null(progress)) function(fraction) progress(from + fraction * width)
}
