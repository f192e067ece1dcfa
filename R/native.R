# Every call into C. Each entry point takes a named list and a job from new_job().

native_choose_inducing <- function(args, job) .Call(C_choose_inducing, args, job)
native_point_root <- function(args, job) .Call(C_point_root, args, job)
native_cca_requirements <- function(args, job) .Call(C_cca_requirements, args, job)
native_cca_solve <- function(args, job) .Call(C_cca_solve, args, job)
native_cca_encode <- function(args, job) .Call(C_cca_encode, args, job)
native_cca_sd <- function(args, job) .Call(C_cca_sd, args, job)
native_cca_correlations <- function(args, job) .Call(C_cca_correlations, args, job)
native_cca_loadings <- function(args, job) .Call(C_cca_loadings, args, job)
native_cca_dependence <- function(args, job) .Call(C_cca_dependence, args, job)
native_cca_scale_loss <- function(args, job) .Call(C_cca_scale_loss, args, job)
native_cca_score_changes <- function(args, job) .Call(C_cca_score_changes, args, job)

native_read_features <- function(args, job) .Call(C_read_features, args, job)
native_read_file <- function(args, job) .Call(C_read_file, args, job)
native_write_file <- function(args, job) .Call(C_write_file, args, job)
native_checksums <- function(args, job) .Call(C_checksums, args, job)
native_file_identities <- function(args, job) .Call(C_file_identities, args, job)
native_scan_targets <- function(args, job) .Call(C_scan_targets, args, job)
native_gram <- function(args, job) .Call(C_gram, args, job)
native_gram_root <- function(args, job) .Call(C_gram_root, args, job)
native_prepare <- function(args, job) .Call(C_prepare, args, job)
native_metrics <- function(args, job) .Call(C_metrics, args, job)
native_penalties <- function(args, job) .Call(C_penalties, args, job)
native_baseline <- function(args, job) .Call(C_baseline, args, job)
native_refit <- function(args, job) .Call(C_refit, args, job)
native_search <- function(args, job) .Call(C_search, args, job)
native_reml_maximum <- function(args, job) .Call(C_reml_maximum, args, job)
native_reml_posterior <- function(args, job) .Call(C_reml_posterior, args, job)
native_trait_estimate <- function(args, job) .Call(C_trait_estimate, args, job)
native_trait_errors <- function(args, job) .Call(C_trait_errors, args, job)
native_validate <- function(args, job) .Call(C_validate, args, job)
native_choose_pooled <- function(args, job) .Call(C_choose_pooled, args, job)
native_codebook <- function(args, job) .Call(C_codebook, args, job)
native_unrotated_grid <- function(args, job) .Call(C_unrotated_grid, args, job)
native_decorrelate <- function(args, job) .Call(C_decorrelate, args, job)
native_square_targets <- function(args, job) .Call(C_square_targets, args, job)
native_repeats <- function(args, job) .Call(C_repeats, args, job)
native_pool_steps <- function(args, job) .Call(C_pool_steps, args, job)
native_propose_pooled <- function(args, job) .Call(C_propose_pooled, args, job)
native_descend <- function(args, job) .Call(C_descend, args, job)
native_predict <- function(args, job) .Call(C_predict, args, job)
native_uncertainty <- function(args, job) .Call(C_uncertainty, args, job)
native_kernel_diagonal <- function(args, job) .Call(C_kernel_diagonal, args, job)
native_primal_coefs <- function(args, job) .Call(C_primal_coefs, args, job)
native_accuracy <- function(args, job) .Call(C_accuracy, args, job)

native_weigh_settings <- function(args, job) .Call(C_weigh_settings, args, job)
native_learn_components <- function(args, job) .Call(C_learn_components, args, job)
native_validate_stack <- function(args, job) .Call(C_validate_stack, args, job)
native_weigh_spaces <- function(args, job) .Call(C_weigh_spaces, args, job)
native_refit_stack <- function(args, job) .Call(C_refit_stack, args, job)

native_compare <- function(args, job) .Call(C_compare, args, job)
native_scale_runs <- function(args, job) .Call(C_scale_runs, args, job)
native_noise_ceiling <- function(args, job) .Call(C_noise_ceiling, args, job)
native_permutation_counts <- function(args, job) .Call(C_permutation_counts, args, job)

native_machine <- function(job = new_job()) .Call(C_machine, list(), job)
native_column_spreads <- function(args, job) .Call(C_column_spreads, args, job)
native_kernel_matrix <- function(args, job) .Call(C_kernel_matrix, args, job)

#' The limits and callbacks of one call into C
#' @param control A `ridge_control()`.
#' @param progress `NULL`, or a function of the fraction of the call that is done.
#' @noRd
new_job <- function(control = ridge_control(), progress = NULL) {
  list(
    memory = get_working_memory(control),
    threads = if (in_forked_child()) 1L else control$threads %||% 0L, cores = get_core_count(),
    is_single = identical(control$precision, "single"), is_cuda = identical(control$device, "cuda"),
    progress = progress, fail = fail_native, switches = route_switches("C")
  )
}

#' The bytes of working space on this machine
#' @inheritParams new_job
#' @noRd
get_working_memory <- function(control) {
  if (!is.null(control$memory)) {
    return(control$memory)
  }
  # Reading the limit would take a good part of a small fit's time.
  session$memory_limit <- session$memory_limit %||% get_memory_limit()
  threads <- if (in_forked_child()) 1 else control$threads %||% get_core_count()
  min(768 * 2^20 * threads, session$memory_limit / 4)
}

#' @param job From `new_job()`.
#' @inheritParams new_job
#' @noRd
with_progress <- function(job, progress) {
  job["progress"] <- list(progress)
  job
}

#' The fast routes that a test has forced on or off, as in
#' `options(manyridge.routes = list(primal = FALSE, screening = TRUE))`. R decides on `primal`,
#' `pooled_root` and `shared_grams`, and src/core/routes.h lists the others.
#' @param side `"R"` or `"C"`: whose switches to return.
#' @noRd
route_switches <- function(side) {
  switches <- getOption("manyridge.routes")
  r_switches <- c("primal", "pooled_root", "shared_grams")
  if (!is.null(switches)) switches[(names(switches) %in% r_switches) == (side == "R")]
}

#' Was this process forked by the parallel package? C sees for itself a fork that comes after the
#' package is loaded, but only parallel knows of an earlier one, and it does not export the answer.
#' @noRd
in_forked_child <- function() {
  .Platform$OS.type == "unix" && isNamespaceLoaded("parallel") && asNamespace("parallel")$isChild()
}

#' Raise a failure of the C code
#' @param kind `"memory"`, `"numeric"` or `"device"`.
#' @param detail The bytes requested, LAPACK's code, or a string that describes the GPU's failure.
#' @noRd
fail_native <- function(kind, detail) {
  if (kind == "device") {
    abort_with_class("device", c(
      "The GPU could not be used.",
      x = "{detail}",
      i = "See {.arg device} in {.fn ridge_control} for its requirements, or set it to {.val cpu}."
    ))
  }
  if (kind == "memory") {
    abort_with_class("size", c(
      "Could not allocate {format_bytes(detail)} of working memory.",
      i = "Lower {.arg memory} in {.fn ridge_control}, or use fewer rows or features."
    ))
  }
  abort_with_class("numeric", c(
    "A matrix decomposition failed (LAPACK code {detail}).",
    i = "Values may have overflowed. Divide the columns of {.arg x} by their spread."
  ))
}

#' The bytes that this process may use: the least of the physical memory, `ulimit`, the cgroups'
#' limits and Slurm's allocation
#' @noRd
get_memory_limit <- function() {
  session$cgroup_memory <- session$cgroup_memory %||% read_cgroup_memory_limit()
  slurm <- c("SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU", "SLURM_CPUS_ON_NODE")
  slurm <- as.double(strtoi(Sys.getenv(slurm), 10))
  # Slurm counts in MiB, and 0 means the whole node.
  allocations <- 2^20 * c(slurm[[1]], slurm[[2]] * slurm[[3]])
  physical <- native_machine(new_job(ridge_control(memory = Inf)))$memory
  min(physical, session$cgroup_memory, allocations[which(allocations > 0)])
}
