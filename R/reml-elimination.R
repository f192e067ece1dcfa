# The choice of the route `elimination` (src/ridge/solve/elimination.h), which R makes because it
# decides what the design holds.

#' The index of the factor that REML keeps out of its dense system, or `NULL` for none. The unit of
#' work is that of src/cost/units.h.
#' @param problem A problem.
#' @noRd
choose_eliminated_space <- function(problem) {
  # Each target is evaluated at about this many alphas per candidate, and takes so many steps.
  alpha_count <- 45
  step_count <- 4
  widths <- feature_counts(problem$kernels, problem$layout$widths)
  level_counts <- lengths(lapply(problem$kernels, `[[`, "levels"), use.names = FALSE)
  space <- which.max(level_counts)
  levels <- level_counts[[space]]
  # A kernel drops the indicator of a level that holds every row.
  if (!problem$primal || levels < 2 || any(problem$kernels[[space]]$factor == 0)) {
    return(NULL)
  }
  terms <- problem$terms$matrix
  others <- sum(widths) - levels + ncol(terms) + length(attr(terms, "packed")$names)
  order <- levels + others
  each_alpha <- levels * (others^2 + 40 * others + 400) + others^3 / 2 + 5e4
  decomposition <- order^2 * (8 * order + 4000)
  each_target <- 4 * order^2 + (length(widths) > 1) * step_count * 1.5 * order^2 * (order + 600)
  missing_counts <- lengths(problem$targets$missing_rows)
  each_pattern <- pmin(alpha_count * order * missing_counts * (missing_counts + 80), decomposition)
  dense <- decomposition + problem$targets$count * each_target + sum(each_pattern)
  is_cheaper <- problem$targets$count * alpha_count * each_alpha < dense
  if (route_switches("C")$elimination %||% is_cheaper) space
}
