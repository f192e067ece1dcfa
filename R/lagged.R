#' Delayed copies of time series
#'
#' With copies of its columns at several delays, a linear model can learn a response that is spread
#' over time. `add_delays()` forms that matrix. `lagged()` stands for it wherever `x` or `newdata`
#' goes, and holds only the series itself. No lag reaches from one run into another.
#'
#' @details
#' A fit on `lagged()` is the same as one on `add_delays()`. With L delays, it multiplies L pairs of
#' copies in place of L^2^ on long recordings, and one copy in place of L on wide features. The
#' first saving needs stretches of neighbouring rows with one weight that are over twice as long as
#' the delays reach, so use contiguous folds. The second needs `scale = FALSE`; scale the series
#' beforehand. Without those savings, or where copies are too nearly collinear for an alpha that
#' matters, the rows are formed a block at a time.
#'
#' The result has [dim()], [dimnames()] and [as.matrix()], and is indexed like the matrix: the rows
#' of `lagged(x, delays)[rows, ]` keep the values from before them. For anything else, such as
#' arithmetic or [cbind()], form the matrix first.
#' [coef(fit, type = "lags")][coef.manyridge_fit] gives the response to each column over the
#' delays, and [plot()][plot.manyridge_fit] draws it.
#'
#' @param x A numeric matrix, data frame, vector or `Matrix` with a row per time point; or a list of
#'   those with the same rows, one per feature space.
#' @param delays A vector of distinct whole numbers of rows. With a delay of 2, a row holds the
#'   value from two rows earlier in its run, or `pad` if there is none. A negative delay looks
#'   ahead. For a list of spaces, it may be a list of one vector each, matched by name if named.
#' @param runs A vector with a label per row, or `NULL` for a single run. A run is a sequence of
#'   consecutive rows with one label, so a label that returns later starts a new run.
#' @param pad `"mean"` for the column's mean over all rows, or a number: what stands in for a value
#'   from beyond the run's edge. Any other value than the mean marks the edge of each run, which a
#'   model can then use to predict whatever happens there. So does the mean itself if a feature's
#'   level differs by run: first centre it with [`scale_runs(x, runs, scale = FALSE)`][scale_runs].
#' @return A numeric matrix with the rows of `x`, or from `lagged()` an object that stands for it; a
#'   list of those if `x` was a list.
#'
#'   It has all columns at the first delay, then all at the next. The column `a` becomes `a_lag2` at
#'   a delay of 2 and `a_lead2` at -2; columns without names are `x1`, `x2` and so on.
#' @seealso `vignette("temporal-response")`, `vignette("voxelwise-encoding")`.
#' @export
#' @examples
#' add_delays(cbind(a = 1:6), delays = 0:2, runs = c(1, 1, 1, 2, 2, 2))
#'
#' # Sales follow their leading indicator by three steps and more.
#' fit <- ridge_cv(lagged(diff(BJsales.lead), delays = 0:10), diff(BJsales))
#' round(coef(fit, type = "lags")[1, , 1], 1)
lagged <- function(x, delays, runs = NULL, pad = "mean") {
  check_given(c(x = missing(x), delays = missing(delays)))
  if (!identical(pad, "mean") && !(is.numeric(pad) && length(pad) == 1 && is.finite(pad))) {
    abort_with_class(
      "argument", "{.arg pad} must be {.val mean} or a finite number, not {describe(pad)}."
    )
  }
  if (is_space_list(x) && is_space_list(delays)) {
    spaces <- space_names(x, "space")
    delays <- delays[match_items(names(delays), length(delays), spaces, "delays", "space")]
  } else {
    delays <- list(delays)
  }
  over_spaces(x, runs, function(space, runs, arg, is_vector, delays) {
    new_lagged(space, delays, runs, pad)
  }, lapply(delays, check_delays))
}

#' @rdname lagged
#' @export
add_delays <- function(x, delays, runs = NULL, pad = "mean") {
  check_given(c(x = missing(x), delays = missing(delays)))
  delayed <- lagged(x, delays, runs, pad)
  form <- function(space) {
    check_size(0, prod(dim(space)), "Use {.fn lagged}, which does not form them.")
    as.matrix(space)
  }
  if (is_features(delayed)) form(delayed) else lapply(delayed, form)
}

#' @param delays Any object.
#' @noRd
check_delays <- function(delays) {
  delays <- as.vector(check_number(delays, "delays", positive = FALSE, several = TRUE))
  # Seconds divided by the time between rows miss a whole number by far less than this fraction.
  rounding <- 1e-9
  whole <- abs(delays - round(delays)) <= rounding * pmax(abs(delays), 1)
  delays[whole] <- round(delays[whole])
  if (!all(whole)) {
    abort_with_class("argument", c(
      "{.arg delays} must be whole numbers of rows, not {delays[!whole][[1]]}.",
      i = "Divide a delay in seconds by the time between rows."
    ))
  }
  if (anyDuplicated(delays)) {
    abort_with_class(
      "argument", "{.arg delays} has {delays[anyDuplicated(delays)]} twice. Give each once."
    )
  }
  delays
}

#' The parts are those of src/features/lags/lags.h, and the `labels` of the channels
#' @param x A matrix.
#' @param delays A double vector of whole numbers.
#' @param runs From `as_runs()`.
#' @param pad `"mean"` or a number.
#' @noRd
new_lagged <- function(x, delays, runs, pad) {
  width <- ncol(x)
  # A column's name takes about as much memory as this many numbers.
  name_size <- 16
  check_size(0, name_size * as.double(width) * length(delays), "Use fewer {.arg delays}.")
  labels <- colnames(x) %||% character(width)
  labels <- ifelse(nzchar(labels), labels, paste0("x", seq_len(width)))
  suffixes <- sprintf("_%s%.0f", ifelse(delays < 0, "lead", "lag"), abs(delays))
  if (identical(pad, "mean")) pad <- column_spreads(x, rep(1, nrow(x)), new_job())$mean
  sizes <- count_consecutive_rows(runs)
  if (length(sizes) > length(runs$sizes) && stats::median(sizes) < min_run_size) {
    warn_with_class("repeated_label", c(
      "The labels of {.arg runs} alternate, and every change of label starts a new run of lags.",
      i = "A run consists of consecutive rows. Sort the rows by run, and then by time."
    ))
  }
  if (!is.double(x)) storage.mode(x) <- "double"
  new_features(
    "lagged", c(nrow(x), width * length(delays)),
    list(rownames(x), paste0(labels, rep(suffixes, each = width))),
    series = x, pad = rep_len(as.double(pad), width), ends = cumsum(sizes),
    time = seq_len(nrow(x)), delays = as.double(delays), labels = labels,
    channel = rep(seq_len(width), length(delays)), delay = rep(seq_along(delays), each = width)
  )
}

#' @export
cut_features.manyridge_lagged <- function(x, rows, columns) { # nolint: object_name_linter.
  if (!is.null(rows)) x$time <- x$time[rows]
  if (is.null(columns)) {
    return(x)
  }
  channels <- sort(unique(x$channel[columns]))
  delays <- sort(unique(x$delay[columns]))
  x[c("series", "pad", "labels", "delays", "channel", "delay")] <- list(
    take_columns(x$series, channels), x$pad[channels], x$labels[channels], x$delays[delays],
    match(x$channel[columns], channels), match(x$delay[columns], delays)
  )
  x
}

#' @export
format.manyridge_lagged <- function(x, ...) {
  cli::pluralize("{length(x$labels)} series at {length(x$delays)} delay{?s}")
}
