#' Your own metric
#'
#' The `_cv` estimators of ridge and [model_score()] take a `function(observed, predicted)` as their
#' `metric`. Both arguments are numeric matrices of rows by some of the targets, without names. It
#' returns one number per column, higher being better. The rows are those that one split holds out,
#' and the splits' scores are averaged; in `model_score()` they are all the rows given.
#'
#' | with | the function sees |
#' | --- | --- |
#' | any fit | values in the targets' own units, neither centred nor weighted |
#' | missing values | no `NA`: it gets those rows that a target has, and targets that share them |
#' | `weights` | no row of weight 0; the others' weights, if it has an argument `weights` |
#' | covariates that training cannot estimate | what is described below |
#' | `cv = "loo"` | one row at a time, so it must be a loss per row, such as the absolute error |
#'
#' A function with no argument `weights` counts every row once. Whatever training cannot estimate,
#' such as the mean of a held-out run, is regressed out of the errors, and out of `observed`, which
#' keeps its overall mean. So if a split holds out one run, `observed` is as you gave it, and
#' `predicted` is shifted to its mean. A row with a covariate of its own is left out.
#' [model_score()] regresses all covariates out in this way, unless `partial = FALSE`.
#'
#' @section Scores that are missing:
#' In tuning, a result that is not finite is followed by a call with `observed` as its own
#' prediction. If that gives `NA`, as a correlation does for a constant target, the split is left
#' out for that target. If not, `NA` or `-Inf` rules that penalty out, and `Inf` is an error. A
#' target that is left with no score gets the strongest penalty, and a warning.
#'
#' @section Metrics that mix targets:
#' A target's score may depend on the other columns, as in pairwise identification. That is detected
#' by an extra call in which the other columns are replaced. [model_score()] then passes all targets
#' in one call, whatever the `memory`, which requires that they lack the same rows. Tuning scores
#' subsets of the targets, and stops with an error rather than pass one to such a function.
#'
#' @section Cost:
#' The function is called for every split, alpha and candidate, on up to 256 targets at a time, and
#' from one thread, so it is slower than a built-in metric. Work on whole matrices where you can.
#' [search_gradient()] finds its slope by differences, at two more validations per space and step.
#'
#' With `ridge_control(parallel = TRUE)` each worker calls it. A worker gets a copy of the variables
#' that it reads, but does not attach your packages, so write `package::name`. The fit keeps the
#' function, with that copy, in `fit$tuning$metric`.
#' @name custom_metric
#' @examples
#' neg_mae <- function(observed, predicted) -colMeans(abs(observed - predicted))
#' x <- mtcars[c("cyl", "disp", "hp", "wt")]
#' y <- mtcars[c("mpg", "qsec")]
#' fit <- ridge_cv(x[1:24, ], y[1:24, ], metric = neg_mae, scale = TRUE)
#' fit$cv_score
#' model_score(fit, x[25:32, ], y[25:32, ], metric = neg_mae)
NULL

# The metrics are listed once, in src/ridge/metric/metric.c. A metric is the name of a row there, or
# a function, which has the row "custom".

#' @param metric A string or a function.
#' @noRd
metric_name <- function(metric) if (is.function(metric)) "custom" else metric

#' A metric's row of that table: a list of its `label`, the `least_rows` that it needs, and whether
#' it is a `squared_error` and `splits` among the spaces
#' @inheritParams metric_name
#' @noRd
metric_facts <- function(metric) native_metrics(list(), new_job())[[metric_name(metric)]]

#' @param metric Any object.
#' @param target_count An integer, the number of targets to score.
#' @param tuning A flag: will it choose penalties?
#' @return The metric as C takes it: its name, or a `metric_callback()`.
#' @noRd
check_metric <- function(metric, target_count, tuning = FALSE) {
  if (is.function(metric)) {
    # A fit keeps the function, and a worker has none of the user's variables.
    if (tuning) metric <- with_own_variables(metric)
    return(metric_callback(metric, target_count, tuning))
  }
  known <- setdiff(names(native_metrics(list(), new_job())), "custom")
  if (!rlang::is_string(metric, known) && !identical(metric, known)) {
    abort_with_class("argument", c(
      "{.arg metric} must be one of {.val {known}}; it is {describe(metric)}.",
      i = "It can also be your own {.code function(observed, predicted)}.",
      i = "A classifier, which has a factor as {.arg y}, also takes {.val {class_metrics}}."
    ))
  }
  metric[[1]]
}

#' The function through which C scores rows by a user's metric
#'
#' For tuning it gives `NaN` where the rows can have no score, which leaves the split out for that
#' target, and `-Inf` where only these predictions have none. Otherwise a penalty could win by
#' failing on the hard splits.
#' @param fun The user's function.
#' @inheritParams check_metric
#' @noRd
metric_callback <- function(fun, target_count, tuning) {
  force(target_count)
  force(tuning)
  is_mixing <- NA
  weighted <- "weights" %in% names(formals(fun))
  function(observed, predicted, weights) {
    # C holds the weights' roots, whose squares must come back as the whole numbers that they were.
    weights <- if (weighted) signif(as.vector(weights), 15)
    scores <- call_metric(fun, observed, predicted, weights)
    if (is.na(is_mixing)) is_mixing <<- detect_mixing(fun, observed, predicted, weights, scores)
    if (isTRUE(is_mixing) && ncol(observed) < target_count) {
      abort_with_class("mixed_targets", c(
        "The {.arg metric} function mixes targets: a score depends on the other columns.",
        x = "It would see only {ncol(observed)} of the {target_count} targets at a time.",
        i = if (tuning) {
          "Tune by a metric of single targets, and give this one to {.fn model_score}."
        } else {
          "Drop rows or targets until all targets have the same missing rows."
        }
      ))
    }
    failed <- if (tuning) which(!is.finite(scores))
    if (length(failed) > 0) {
      targets <- observed[, failed, drop = FALSE]
      scorable <- !is.na(suppressWarnings(call_metric(fun, targets, targets, weights)))
      if (any(scorable & scores[failed] %in% Inf)) {
        abort_with_class("metric", c(
          "The {.arg metric} function returned {.val {Inf}}, which cannot be averaged over splits.",
          i = "Higher is better, so return {.val {-Inf}} or NA for invalid predictions."
        ))
      }
      scores[failed] <- ifelse(scorable, -Inf, NaN)
    }
    scores
  }
}

#' Does a target's score change when copies of it replace the other columns? `NA` if unknown.
#' @param scores A double vector, the result of `call_metric()`.
#' @inheritParams call_metric
#' @noRd
detect_mixing <- function(fun, observed, predicted, weights, scores) {
  target <- which(is.finite(scores))[1]
  if (ncol(observed) < 2 || is.na(target)) {
    return(NA)
  }
  is_reproduced <- function(columns) {
    repeated <- tryCatch(
      suppressWarnings(call_metric(
        fun, observed[, columns, drop = FALSE], predicted[, columns, drop = FALSE], weights
      )),
      manyridge_error_metric = function(cause) NULL
    )
    isTRUE(all.equal(repeated[target], scores[target]))
  }
  # A function that draws random numbers does not reproduce its score on the same columns either.
  !is_reproduced(rep(target, length(scores))) && is_reproduced(seq_along(scores))
}

#' A double vector, one score per target
#' @param observed,predicted Double matrices of rows by targets.
#' @param weights A double vector, one per row, or `NULL` if the function takes none.
#' @inheritParams metric_callback
#' @noRd
call_metric <- function(fun, observed, predicted, weights) {
  scores <- withCallingHandlers(
    if (is.null(weights)) fun(observed, predicted) else fun(observed, predicted, weights = weights),
    error = function(cause) {
      abort_with_class("metric", c(
        "The {.arg metric} function failed.",
        i = "It was given two matrices of {nrow(observed)} row{?s} by {ncol(observed)} target{?s}."
      ), parent = cause)
    }
  )
  numbers <- is_numbers(scores) && (!is.logical(scores) || all(is.na(scores)))
  if (!numbers || length(scores) != ncol(observed)) {
    abort_with_class("metric", c(
      "The {.arg metric} function must return one number for each column.",
      x = "Given {ncol(observed)} column{?s}, it returned {describe(scores)}.",
      i = "For example, {.code function(observed, predicted) -colMeans(abs(observed - predicted))}."
    ))
  }
  as.double(scores)
}

#' Report the targets that have rows to score, and yet got no score from a metric of whole splits
#' @param problem A problem with a design.
#' @param metric From `check_metric()`.
#' @param scores A double vector, one per target.
#' @noRd
check_missing_scores <- function(problem, metric, scores) {
  is_custom <- is.function(metric)
  scorable <- problem$targets$observed > 0 & (is_custom | problem$targets$variance > 0)
  lacking <- setdiff(which(is.na(scores) & scorable), problem$design$unscored)
  if (length(lacking) == 0 || metric_facts(metric)$squared_error) {
    return(invisible())
  }
  first <- describe_position(lacking[[1]], problem$targets$names)
  message <- c(
    if (is_custom) {
      "The {.arg metric} function left {length(lacking)} target{?s} with no score."
    } else {
      "No split of {.arg cv} defines a {metric} for {length(lacking)} target{?s}."
    },
    x = "The first is column {first} of {.arg y}.",
    i = if (!is_custom) {
      "Beyond the covariates, it is constant within each split. Use {.code metric = \"r2\"}."
    } else if (min(problem$splits$test_sizes) < 3) {
      "The splits may be too small for this metric."
    }
  )
  if (!is_custom && all(is.na(scores))) abort_with_class("cv", message)
  message <- c(message, i = "Where no penalty has a score, the strongest is taken.")
  warn_with_class("unscored_target", message)
}
