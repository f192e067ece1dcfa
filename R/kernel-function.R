# Calls a user's kernel function. It reads variables that may change after the fit, so the fit keeps
# its own copy of them, and a few of the function's values by which to notice what no copy can hold.

#' A kernel of kind `"function"` with its variables fixed, and with the `probe` rows and their
#' kernel matrix
#' @param kernel A `fit_kernel()`.
#' @param x A matrix, the training rows.
#' @noRd
fix_kernel_function <- function(kernel, x) {
  # Enough pairs to span the distances in the data, and few enough to cost nothing.
  probe_rows <- 16
  kernel$fun <- with_own_variables(kernel$fun)
  rows <- x[evenly_spaced(nrow(x), probe_rows), , drop = FALSE]
  kernel$probe <- list(rows = rows, values = naming_interrupts(probe_values(kernel, rows)))
  kernel
}

#' @param rows A matrix, some training rows.
#' @inheritParams fix_kernel_function
#' @noRd
probe_values <- function(kernel, rows) {
  function_evaluator(kernel, rows, rows)(seq_len(nrow(rows)), seq_len(nrow(rows)))
}

#' Reject a function that no longer gives the values that it gave when it was fitted
#' @inheritParams fix_kernel_function
#' @noRd
check_kernel_function <- function(kernel) {
  before <- kernel$probe$values
  if (is.null(before)) {
    return(invisible())
  }
  changed <- c(
    "The {.arg kernel} function has changed since the fit was made.",
    i = "It depends on something outside itself. Restore that, or fit again."
  )
  now <- rlang::try_fetch(
    probe_values(kernel, kernel$probe$rows),
    error = function(cause) abort_with_class("kernel", changed, parent = cause)
  )
  # Another machine or BLAS may round differently, by far less than this fraction.
  rounding <- 1e-8
  if (max(abs(now - before)) > rounding * max(abs(before))) abort_with_class("kernel", changed)
}

#' A function that reads copies of the user's variables, as do the user's functions that it calls
#' @param fun A function.
#' @param callers A list of the functions that led to it, which ends a recursion.
#' @noRd
with_own_variables <- function(fun, callers = list()) {
  home <- environment(fun)
  if (is.null(home) || isNamespace(home) || any(vapply(callers, identical, NA, fun))) {
    return(fun)
  }
  copies <- new.env(parent = home)
  for (name in outside_names(fun)) {
    # An argument that was left out has a name but no value.
    found <- if (is_user_variable(name, home)) if_offered(list(get(name, home)))
    for (value in found) {
      copy <- if (is.function(value)) with_own_variables(value, c(callers, fun)) else value
      assign(name, own_copy(copy), copies)
    }
  }
  environment(fun) <- copies
  fun
}

#' The names that a function reads and never assigns
#' @param fun A closure.
#' @noRd
outside_names <- function(fun) {
  assigned <- c(names(formals(fun)), "", "...")
  read <- function(code) {
    if (!is.call(code)) {
      return(if (is.name(code)) as.character(code))
    }
    if (rlang::is_call(code, c("<-", "<<-", "=", "for"))) {
      assigned <<- c(assigned, utils::head(all.vars(code[[2]]), 1))
    }
    parts <- if (rlang::is_call(code, c("$", "@"))) list(code[[2]]) else as.list(code)
    unlist(lapply(parts, read))
  }
  used <- unlist(lapply(c(as.list(formals(fun)), list(body(fun))), read))
  setdiff(used, assigned)
}

#' Is the name bound by the user, and not by a package?
#' @param name A string.
#' @param env The environment in which the search starts.
#' @noRd
is_user_variable <- function(name, env) {
  while (!isNamespace(env) && !identical(env, emptyenv()) && !identical(env, baseenv())) {
    bound <- exists(name, env, inherits = FALSE)
    if (bound || identical(env, globalenv())) {
      return(bound)
    }
    env <- parent.env(env)
  }
  FALSE
}

#' The callback through which C evaluates a user's function on chosen rows
#' @inheritParams kernel_pair
#' @noRd
function_evaluator <- function(kernel, left, right) {
  force(kernel)
  force(left)
  force(right)
  read <- function(x, rows) {
    (x[rows, , drop = FALSE] - rep(kernel$centre, each = length(rows))) *
      rep(kernel$factor, each = length(rows))
  }
  function(left_rows, right_rows) {
    a <- read(left, left_rows)
    b <- read(right, right_rows)
    # The caller turns an incomplete row into NA; the user's function need not cope with it.
    a[!is.finite(a)] <- b[1, col(a)[!is.finite(a)]]
    if (!isTRUE(kernel$additive)) {
      return(call_kernel_function(kernel$fun, a, b))
    }
    total <- 0
    for (j in seq_len(ncol(a))) {
      total <- total + call_kernel_function(kernel$fun, a[, j, drop = FALSE], b[, j, drop = FALSE])
    }
    total / ncol(a)
  }
}

#' @param fun The user's `function(a, b)`.
#' @param a,b Double matrices.
#' @noRd
call_kernel_function <- function(fun, a, b) {
  values <- fun(a, b)
  if (is.object(values)) values <- dense_block(values, "kernel")
  expected <- c(nrow(a), nrow(b))
  dropped <- is.null(dim(values)) && min(expected) == 1 && length(values) == max(expected)
  if (!is_numbers(values) || !(dropped || identical(dim(values), expected))) {
    abort_with_class("kernel", c(
      "The {.arg kernel} function must return a numeric {expected[[1]]} by {expected[[2]]} matrix.",
      x = "It returned {describe(values)}."
    ))
  }
  if (!all(is.finite(values))) {
    abort_with_class("kernel", "The {.arg kernel} function returned missing or infinite values.")
  }
  values <- matrix(as.double(values), expected[[1]])
  if (identical(a, b) && !isSymmetric(values, tol = 1e-6)) {
    abort_with_class("kernel", "The {.arg kernel} function must be symmetric in its two arguments.")
  }
  values
}
