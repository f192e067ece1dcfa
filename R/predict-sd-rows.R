# New rows as the uncertainty needs them (src/ridge/uncertainty/new_rows.h). Beside its kernel with
# the training rows, each row has a diagonal: its kernel with itself, which is its prior variance.

#' Per space, the diagonal of a precomputed kernel as a double vector, or else `NULL`
#' @param fit A ridge fit.
#' @param rows From `new_rows()` or `training_rows()`.
#' @param diagonal What the user gave.
#' @param training A flag: are they the training rows?
#' @noRd
given_diagonals <- function(fit, rows, diagonal, training) {
  required <- names(Filter(function(kernel) kernel$kind == "precomputed", fit$kernels))
  if (!is.null(diagonal) && length(required) == 0) {
    abort_with_class(
      "argument", "{.arg diagonal} is for a precomputed kernel, and the fit has none."
    )
  }
  if (!is.null(diagonal) && training) {
    abort_with_class("argument", "{.arg diagonal} goes with {.arg newdata}, which is missing.")
  }
  required <- intersect(required, names(rows$spaces))
  given <- stats::setNames(vector("list", length(fit$kernels)), names(fit$kernels))
  given[required] <- if (training) {
    lapply(rows$spaces[required], function(x) as.double(diag(x)))
  } else {
    args <- if (is.list(diagonal)) paste0("diagonal$", required) else "diagonal"
    Map(as_diagonal, diagonals_by_space(diagonal, required, names(given)), args, list(rows))
  }
  given
}

#' A list with an element for each of the `required` spaces
#' @param required,spaces Character vectors: the precomputed spaces, and all of them.
#' @inheritParams given_diagonals
#' @noRd
diagonals_by_space <- function(diagonal, required, spaces) {
  if (length(required) == 0) {
    return(list())
  }
  if (is.null(diagonal)) {
    abort_with_class("argument", c(
      "The uncertainty of new rows needs {.arg diagonal}, since the kernel is precomputed.",
      i = "Give each new row's kernel with itself, as in {.code diagonal = diag(kernel)[new]}.",
      i = if (length(required) > 1) "Give a list of those, for {.val {required}}."
    ))
  }
  if (!is.list(diagonal)) diagonal <- list(diagonal)
  if (all(required %in% names(diagonal))) {
    return(as.list(diagonal)[required])
  }
  items <- if (length(diagonal) == length(spaces)) spaces else required
  at <- match_items(names(diagonal), length(diagonal), items, "diagonal", "precomputed kernel")
  as.list(diagonal)[at[match(required, items)]]
}

#' @param values What the user gave for one space.
#' @param arg A string, its name in messages.
#' @inheritParams given_diagonals
#' @noRd
as_diagonal <- function(values, arg, rows) {
  values <- as_numeric_matrix(values, arg)
  count <- nrow(rows$terms)
  if (ncol(values) != 1 || nrow(values) != count) {
    abort_with_class("shape", c(
      paste(
        "{.arg {arg}} needs one value for each of the {count} row{?s} of {.arg newdata},",
        "but it has {length(values)}."
      ),
      i = if (ncol(values) > 1) "Of the new rows' own kernel matrix, give only the {.fn diag}."
    ))
  }
  check_row_order(rownames(values), arg, rows$names, "newdata")
  bad <- setdiff(which(!is.finite(values) | values < 0), rows$incomplete)
  if (length(bad) > 0) {
    abort_with_class("kernel", c(
      "{.arg {arg}} must be finite and not negative.",
      x = "That of row {describe_position(bad[[1]], rows$names)} is {values[[bad[[1]]]]}."
    ))
  }
  as.double(values)
}

#' New rows as C reads them
#' @param problem From `for_validation()`.
#' @param rows From `new_rows()`, with the diagonals that were `given`.
#' @noRd
engine_rows <- function(problem, rows) {
  included <- match(names(rows$spaces), names(problem$kernels))
  rows$spaces <- unname(rows$spaces[names(problem$kernels)])
  spaces <- vector("list", length(problem$kernels))
  diagonals <- leftovers <- matrix(0, nrow(rows$terms), length(spaces))
  for (s in included) {
    kernel <- problem$kernels[[s]]
    diagonal <- space_diagonal(kernel, s, problem, rows)
    if (is.null(problem$design$dominant)) {
      spaces[[s]] <- new_space(kernel, rows$spaces[[s]], problem$spaces[[s]])
      spaces[[s]]$leftover <- if (has_points(kernel)) {
        diagonal - evaluated_diagonal(kernel, s, problem, rows)
      } else {
        unseen_levels(kernel, rows$spaces[[s]])
      }
    } else {
      spaces[[s]] <- new_stand_in(s, problem, rows)
    }
    independent <- compute_constant_variances(kernel, rows$spaces[[s]], problem) +
      compute_imputed_variances(s, problem, rows)
    diagonals[, s] <- diagonal + independent
    leftovers[, s] <- spaces[[s]]$leftover + independent
  }
  list(spaces = spaces, terms = rows$terms, diagonals = diagonals, leftovers = leftovers)
}

#' Per row, a sum over some columns of `x`, which are read a block at a time
#' @param x A matrix or features.
#' @param columns An integer vector.
#' @param compute_terms A function of a dense matrix of columns by rows and of their numbers, giving
#'   a matrix of that shape.
#' @param memory A number of bytes.
#' @noRd
sum_over_columns <- function(x, columns, compute_terms, memory) {
  sums <- numeric(nrow(x))
  for (block in if (length(columns) > 0) memory_blocks(columns, 2 * nrow(x), memory)) {
    sums <- sums + colSums(compute_terms(t(as.matrix(x[, block, drop = FALSE])), block))
  }
  sums
}

#' Per new row, the prior variance in the columns that a linear kernel drops as constant
#' @inheritParams new_space
#' @inheritParams engine_rows
#' @noRd
compute_constant_variances <- function(kernel, new, problem) {
  if (!is_linear(kernel)) {
    return(0)
  }
  # A factor's indicators are not centred, and the only one that it drops is always 1.
  means <- kernel$centre + !is.null(kernel[["levels"]])
  # A constant column is never scaled, but an additive kernel divides all columns alike.
  unit <- if (any(kernel$factor == 1 / sqrt(ncol(new)))) 1 / ncol(new) else 1
  compute_squares <- function(values, columns) (values - means[columns])^2
  memory <- get_working_memory(problem$control)
  unit * sum_over_columns(new, which(kernel$factor == 0), compute_squares, memory)
}

#' Per new row, the prior variance in the values that were imputed. A nonlinear kernel's variance is
#' divided among its columns as a linear kernel's would be.
#' @inheritParams space_diagonal
#' @noRd
compute_imputed_variances <- function(s, problem, rows) {
  new <- rows$imputed[[names(problem$kernels)[[s]]]]$values
  kernel <- problem$kernels[[s]]
  if (is.null(new)) {
    return(0)
  }
  job <- problem$job
  variances <- (column_summary(problem$spaces[[s]], problem$weights, "x", job)$sd * kernel$factor)^2
  if (!is_linear(kernel) && any(variances > 0)) variances <- kernel$spread * proportions(variances)
  columns <- which(column_spreads(new, rep(1, nrow(new)), job)$non_finite > 0)
  weigh_missing <- function(values, columns) is.na(values) * variances[columns]
  sum_over_columns(new, columns, weigh_missing, get_working_memory(problem$control))
}

#' Per new row, 1 if it has a level that the fit's factor never had, and else 0. Such a level has no
#' indicator, but its effect has the variance of any other.
#' @inheritParams new_space
#' @noRd
unseen_levels <- function(kernel, new) {
  if (is.null(kernel[["levels"]])) numeric(nrow(new)) else 1 * is.na(indicated_levels(new))
}

#' A kernel between `new` rows and the training rows `x`, less what the fit removed from it
#' @param kernel A `fit_space()`.
#' @param new,x Matrices.
#' @noRd
new_space <- function(kernel, new, x) {
  list(
    pair = kernel_pair(kernel, new, x),
    removed_left = kernel$removed_left, removed_right = kernel$removed_right
  )
}

#' That kernel times a matrix with a row per training row
#' @param space From `new_space()`.
#' @param by A double matrix.
#' @param job A `new_job()`.
#' @noRd
kernel_times <- function(space, by, job) {
  space[c("coefs", "gammas", "primal", "average")] <- list(by, rep(1, ncol(by)), FALSE, 0)
  count <- nrow(space$pair$left)
  no_terms <- list(terms = matrix(0, count, 0), term_coefs = by[0, , drop = FALSE])
  matrix(native_predict(c(list(spaces = list(space), parts = 1L), no_terms), job), count)
}

#' Each new row's kernel with itself, as a double vector
#' @param kernel A `fit_space()`.
#' @param s An integer, the number of its space.
#' @inheritParams engine_rows
#' @noRd
space_diagonal <- function(kernel, s, problem, rows) {
  new <- rows$spaces[[s]]
  diagonal <- (if (!isTRUE(kernel$flat)) rows$given[[s]]) %||%
    evaluated_diagonal(without_points(kernel), s, problem, rows)
  if (has_points(kernel)) {
    # The points can explain more than all of it only by rounding, or if the kernel is indefinite.
    return(pmax(diagonal, evaluated_diagonal(kernel, s, problem, rows)))
  }
  if (is.null(kernel$removed_left)) {
    return(diagonal + unseen_levels(kernel, new))
  }
  diagonal + removed_diagonal(kernel, new, problem$spaces[[s]], problem$job)
}

#' The diagonal of the kernel that C sees, with 0 for an incomplete row
#' @inheritParams space_diagonal
#' @noRd
evaluated_diagonal <- function(kernel, s, problem, rows) {
  new <- rows$spaces[[s]]
  # A user's function need not cope with missing values.
  complete <- !seq_len(nrow(new)) %in% rows$incomplete
  pair <- kernel_pair(kernel, if (all(complete)) new else new[complete, , drop = FALSE])
  found <- native_kernel_diagonal(list(pair = pair), problem$job)
  replace(numeric(nrow(new)), complete, found)
}

#' What setting an indefinite kernel's negative eigenvalues to zero adds to each row's diagonal
#' @inheritParams new_space
#' @inheritParams kernel_times
#' @noRd
removed_diagonal <- function(kernel, new, x, job) {
  vectors <- kernel$removed_left
  kernel[c("removed_left", "removed_right")] <- NULL
  along <- function(rows) kernel_times(new_space(kernel, rows, x), vectors, job)
  on_training <- along(x)
  sizes <- abs(colSums(vectors * on_training))
  # An eigenvalue near zero would magnify the rounding of a new row's kernel, so no new row gets
  # more from an eigenvector than some training row does.
  squares <- pmin(t(along(new))^2, apply(on_training^2, 2, max))
  colSums(squares / sizes)
}

#' One space of new rows, in the features that `stand_in()` made for the training rows
#' @inheritParams space_diagonal
#' @return A `new_space()` with its `leftover`: the part of each diagonal that the features lack.
#' @noRd
new_stand_in <- function(s, problem, rows) {
  kernel <- problem$kernels[[s]]
  new <- rows$spaces[[s]]
  x <- problem$spaces[[s]]
  stand_in <- problem$design$pairs[[s]]
  columns <- problem$design$dominant$spaces[[s]]$columns
  if (keeps_own_features(kernel, x)) {
    others <- read_columns(kernel, new, setdiff(seq_len(ncol(x)), columns))
    leftover <- unseen_levels(kernel, new)
  } else {
    rest <- without_dominant(kernel, list(columns = columns))
    # The root's columns are orthogonal under the weights, so this is its pseudo-inverse.
    root <- stand_in$right[, seq_len(ncol(stand_in$right)) > length(columns), drop = FALSE]
    squares <- colSums(problem$weights * root^2)
    inverse <- sweep(problem$weights * root, 2, ifelse(squares > 0, 1 / squares, 0), `*`)
    others <- kernel_times(new_space(rest, new, x), inverse, problem$job)
    leftover <- space_diagonal(rest, s, problem, rows) - rowSums(others^2)
  }
  features <- cbind(read_columns(kernel, new, columns), others)
  c(new_space(stand_in, features, stand_in$right), list(leftover = leftover))
}
