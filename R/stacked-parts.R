# The parts of a stacked fit: a list with a problem per space, each in the primal or the dual.
# Throughout, `deltas` and `weights` are matrices of spaces by targets.

#' @param problem A problem of all spaces.
#' @noRd
split_into_parts <- function(problem) {
  lapply(seq_along(problem$kernels), function(s) {
    fold <- problem$fold
    if (!is.null(fold)) fold$grams <- fold$grams[s]
    set_fields(problem_of_spaces(problem, s), scale = problem$scale, fold = fold)
  })
}

#' @param parts From `split_into_parts()`.
#' @param progress `NULL` or a function.
#' @noRd
add_part_designs <- function(parts, progress = NULL) {
  lapply(seq_along(parts), function(s) {
    span <- progress_span(progress, (s - 1) / length(parts), s / length(parts))
    part <- add_design(parts[[s]], span, gammas = matrix(1))
    # These may fill a part of the memory budget, and all spaces' designs are held together.
    if (length(parts) > 1) part$design$prepared["test_crosses"] <- list(NULL)
    part
  })
}

#' @param parts From `add_part_designs()`.
#' @noRd
separate_part_dominants <- function(parts, deltas) {
  lapply(seq_along(parts), function(s) separate_dominant(parts[[s]], exp(t(deltas[s, ]))))
}

#' The whole problem with its parts' kernels, and a design that serves only to assemble the fit
#' @inheritParams split_into_parts
#' @inheritParams separate_part_dominants
#' @noRd
join_parts <- function(problem, parts) {
  # Each of these fields has an element per space, or is absent.
  collect_field <- function(...) {
    get_field <- function(record, name) as.list(record[[name]])
    lapply(parts, function(part) Reduce(get_field, c(...), part)[1][[1]])
  }
  dominant <- collect_field("design", "dominant", "spaces")
  problem$kernels[] <- collect_field("kernels")
  problem$targets <- parts[[1]]$targets
  problem$design <- set_fields(
    parts[[1]]$design,
    pairs = NULL, prepared = NULL, grams = collect_field("design", "grams"),
    roundings = unlist(collect_field("design", "roundings")),
    routes = unlist(lapply(parts, function(part) part$design$routes)),
    dominant = if (any(lengths(dominant) > 0)) list(spaces = dominant)
  )
  if (!is.null(problem$fold)) {
    problem$fold$grams <- collect_field("fold", "grams")
    problem$fold$cross <- collect_field("fold", "cross")
  }
  problem
}

#' A list of the `weights`, the stack's validation `errors` as one row, and the `routes`
#' @inheritParams join_parts
#' @inheritParams add_part_designs
#' @noRd
weigh_parts <- function(problem, parts, deltas, progress = NULL) {
  designs <- lapply(parts, function(part) drop_left_features(for_validation(part)$design))
  request <- list(designs = designs, deltas = deltas)
  # A classifier's targets share their weights, so they stay together.
  request$is_pooled <- !is.null(problem$targets$classifier)
  if (request$is_pooled) problem$control$parallel <- FALSE
  across_targets(set_fields(problem, design = NULL), weigh_partition, request, progress, "deltas")
}

#' @param request From `weigh_parts()`.
#' @inheritParams weigh_parts
#' @noRd
weigh_partition <- function(problem, request, progress) {
  weights <- NA_real_ * request$deltas
  errors <- matrix(NA_real_, 1, ncol(weights))
  routes <- character()
  moment_counts <- vapply(request$designs, function(design) NROW(design$prepared$cross), 0)
  doubles_each <- nrow(weights)^2 + sum(moment_counts) + 2 * length(problem$weights)
  memory <- if (request$is_pooled) Inf else problem$job$memory
  blocks <- memory_blocks(which(problem$targets$observed > 0), doubles_each, memory)
  for (block in blocks[lengths(blocks) > 0]) {
    slice <- slice_targets(problem, block)
    slice$targets$store <- matrix_store(read_store(slice$targets$store, seq_along(block)), "y")
    models <- lapply(seq_along(request$designs), function(s) {
      penalties <- as_penalties(t(request$deltas[s, block]), problem$job)
      args <- engine_args(set_fields(slice, design = request$designs[[s]]))
      c(args, list(penalties = penalties, metric = "neg_mse"))
    })
    found <- native_weigh_spaces(list(models = models, is_pooled = request$is_pooled), problem$job)
    weights[, block] <- found$weights
    errors[, block] <- found$errors
    routes <- union(routes, found$routes)
    slice <- models <- NULL
    if (length(blocks) > 1) free_spent_blocks(doubles_each * length(block))
    if (!is.null(progress)) progress(max(block) / ncol(weights))
  }
  list(weights = weights, errors = errors, routes = routes)
}

#' The selection of the stack. Its `coefs` has each space's rows in turn, times that space's weight.
#' @inheritParams weigh_parts
#' @noRd
refit_parts <- function(problem, parts, deltas, weights, progress = NULL) {
  heights <- vapply(parts, function(part) coef_shape(part)[[1]], 0L)
  offsets <- cumsum(heights) - heights
  count <- ncol(weights)
  file <- problem$coef_store
  coefs <- if (is.null(file)) matrix(0, sum(heights), count)
  # An empty target has missing weights, which make its terms missing.
  terms <- outer(numeric(length(term_names(problem$terms$matrix))), weights[1, ])
  dominant <- routes <- NULL
  for (s in seq_along(parts)) {
    dominant_rows <- NROW(dominant) + seq_along(parts[[s]]$design$dominant$features)
    dominant <- rbind(dominant, matrix(0, length(dominant_rows), count))
    doubles_each <- 3 * heights[[s]] + length(problem$weights)
    for (block in memory_blocks(seq_len(count), doubles_each, problem$job$memory)) {
      values <- matrix(0, heights[[s]], length(block))
      values[, is.na(weights[s, block])] <- NA
      used <- block[which(weights[s, block] > 0)]
      if (length(used) > 0) {
        own <- add_refit(slice_targets(parts[[s]], used), new_selection(t(deltas[s, used])), NULL)
        weigh_columns <- function(own) own * rep(weights[s, used], each = nrow(own))
        values[, match(used, block)] <- weigh_columns(own$coefs)
        terms[, used] <- terms[, used] + weigh_columns(own$terms)
        if (length(dominant_rows) > 0) dominant[dominant_rows, used] <- weigh_columns(own$dominant)
        routes <- union(routes, own$routes)
      }
      if (is.null(file)) {
        coefs[offsets[[s]] + seq_len(heights[[s]]), block] <- values
      } else {
        access <- file_access(subset_store(file, block))
        access[c("first_row", "rows")] <- list(access$first_row + offsets[[s]], heights[[s]])
        native_write_file(list(file = access, values = values), problem$job)
      }
      values <- own <- NULL
      if (length(block) < count) free_spent_blocks(doubles_each * length(block))
    }
    if (!is.null(progress)) progress(s / length(parts))
  }
  stack <- list(primal = vapply(parts, `[[`, NA, "primal"), offsets = offsets)
  new_selection(
    deltas, NULL,
    coefs = coefs, terms = terms, dominant = dominant, routes = routes, stack = stack
  )
}

#' `cv_predict()` of a stacked fit, without names
#' @param fit A stacked fit that kept its data.
#' @param problem Its `problem_of_fit()` for `targets`, an integer vector.
#' @inheritParams weigh_parts
#' @noRd
predict_parts_held_out <- function(fit, problem, targets, progress) {
  weights <- unname(fit$space_weights[, targets, drop = FALSE])
  values <- outer(numeric(length(fit$weights)), weights[1, ])
  parts <- split_into_parts(problem)
  for (s in which(rowSums(weights, na.rm = TRUE) > 0)) {
    used <- which(weights[s, ] > 0)
    deltas <- t(unname(fit$deltas[s, targets[used]]))
    part <- separate_dominant(add_design(slice_targets(parts[[s]], used)), exp(deltas))
    request <- new_validation_request(as_penalties(deltas), !is.na(used), predictions = TRUE)
    own <- validate_targets(for_validation(part), request)$predictions
    values[, used] <- values[, used] + own * rep(weights[s, used], each = nrow(own))
    if (!is.null(progress)) progress(s / length(parts))
  }
  values
}
