# The kernels that gp_cca_cv() compares. A candidate is a list of two functions:
#   start(summaries)                 an `as_kernel_list()`, from each view's `column_summary()`.
#                                    It is cheap, and also serves the checks and the grid of alphas.
#   learn(problem, sample, kernels)  those kernels, improved on the rows of a `new_sample()`. It is
#                                    called once for each fold, and for all rows if it wins.

#' @param start,learn Functions, as above. By default nothing is learned.
#' @noRd
new_candidate <- function(start, learn = function(problem, sample, kernels) kernels) {
  list(start = start, learn = learn)
}

#' A candidate's `as_kernel_list()` for some training rows
#' @param candidate A `new_candidate()`.
#' @param problem A `new_cca_problem()`.
#' @param sample A `new_sample()`.
#' @noRd
kernels_for <- function(candidate, problem, sample) {
  candidate$learn(problem, sample, candidate$start(sample$summaries))
}

#' A list of `new_candidate()`, named by their labels
#' @param kernels Any object.
#' @param data An `as_views()`.
#' @noRd
candidate_kernels <- function(kernels, data) {
  if (is.null(kernels)) {
    stretches <- 2^(-2:2)
    candidates <- lapply(stretches, function(by) {
      new_candidate(function(summaries) lapply(summaries, stretched_rbf, by))
    })
    names(candidates) <- paste0("rbf, ", stretches, " x default scale")
    # Where the shared signal lies in directions of low variance, the quadratic terms of any of
    # those kernels outweigh it.
    candidates[["linear, standardised columns"]] <- new_candidate(function(summaries) {
      lapply(summaries, function(summary) new_kernel("linear", standardised = TRUE))
    })
    return(candidates)
  }
  if (!is.list(kernels) || inherits(kernels, "manyridge_kernel")) kernels <- list(kernels)
  if (length(kernels) == 0) {
    abort_with_class("kernel", "{.arg kernels} is empty. Give at least one kernel.")
  }
  if (setequal(names(kernels), names(data$spaces))) {
    abort_with_class("kernel", c(
      "{.arg kernels} lists candidates to compare, but its names are those of the views.",
      i = "For one candidate with a kernel per view, wrap it in another {.fn list}."
    ))
  }
  candidates <- Map(as_kernel_list, kernels, list(data$layout), element_args(kernels, "kernels"))
  described <- vapply(candidates, function(candidate) {
    paste(unique(vapply(candidate, format, "")), collapse = " / ")
  }, "")
  given <- rlang::names2(kernels)
  candidates <- lapply(candidates, function(kernels) new_candidate(function(summaries) kernels))
  stats::setNames(candidates, make.unique(ifelse(nzchar(given), given, described), sep = " #"))
}

#' An RBF kernel with a multiple of the default length scales
#' @param summary A `column_summary()`.
#' @param by A number.
#' @noRd
stretched_rbf <- function(summary, by) {
  scales <- by * summary$sd * sqrt(length(summary$sd))
  new_kernel("rbf", length_scale = replace(scales, scales == 0, Inf), variance = 1)
}
