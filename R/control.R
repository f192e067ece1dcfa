#' Settings that do not change the model
#'
#' @param memory A number of bytes, or `NULL` for 768 MiB per thread, up to a
#'   quarter of what this process may use. It bounds the working space that grows with targets,
#'   alphas, candidates or threads. The method's few n by n or p by p matrices, a few dozen numbers
#'   per target, and the result come on top.
#' @param threads A whole number, or `NULL` for `OMP_NUM_THREADS` if that is set, and otherwise
#'   [parallelly::availableCores()], which respects schedulers, containers, future's workers and
#'   `options(mc.cores)`. `OMP_THREAD_LIMIT` bounds either.
#'   It also caps OpenBLAS, MKL, BLIS, FlexiBLAS or a
#'   BLAS built on OpenMP during the call; see [blas_info()]. A forked process, as in
#'   [parallel::mclapply()], uses one thread, and CRAN's checks at most two.
#' @param progress `TRUE` or `FALSE`: show a progress bar once a fit has run for two seconds?
#' @param parallel `TRUE` or `FALSE`: divide the targets among the workers of the current
#'   `future::plan()`? `memory` and `threads` then apply to each worker, and their defaults are
#'   divided among the workers on this machine; a worker on another machine takes the defaults
#'   there. Files must have the same path for every worker.
#' @param keep_data `TRUE` or `FALSE`: keep `x` and `y` in the fit, by reference? `FALSE` drops
#'   `y`, and `x` unless [predict()] needs it. If a kept `y` is changed in its file, or in place by
#'   data.table, whatever needs it stops with an error.
#' @param coef_into `NULL`, or a file-backed `bigmemory::big.matrix` of type double that takes the
#'   coefficients. It has a column per target, and a row per feature when the model is linear with
#'   no more features than rows of positive weight; otherwise a row per row of `x`. The fit then
#'   reads them from that file, and stops with an error if they have changed, so each fit needs its
#'   own. A file that holds an input is rejected. [stacked_ridge_cv()] needs those rows per space.
#' @param precision `"double"` or `"single"`. The second runs the products with targets in single
#'   precision wherever that keeps validation scores within 1e-4, and predictions within 1e-4 of a
#'   target's standard deviation. Decompositions and results stay in double precision, as does the
#'   whole fit if [blas_info()] reports no `single`.
#' @param device `"cpu"` or `"cuda"`. The second runs large products and decompositions on the first
#'   NVIDIA GPU in `CUDA_VISIBLE_DEVICES`, in either `precision`. It needs Linux or Windows,
#'   NVIDIA's driver, and cuBLAS and cuSOLVER of CUDA 12 or 13. They are searched for in the
#'   directory in the environment variable `MANYRIDGE_CUDA_DIR`, then on the system's library path.
#'   The methods of the fit run on the CPU, except [update()]. See
#'   `vignette("large-problems", "manyridge")`.
#' @return A list of class `manyridge_control`, for the `control` argument of any estimator.
#' @export
#' @examples
#' ridge_control(memory = 2e9, threads = 1)
ridge_control <- function(memory = NULL, threads = NULL, progress = TRUE, parallel = FALSE,
                          keep_data = TRUE, coef_into = NULL, precision = "double",
                          device = "cpu") {
  control <- list(
    memory = if (!is.null(memory)) check_number(memory, "memory", infinite = TRUE),
    threads = if (!is.null(threads)) check_count(threads, "threads"),
    progress = check_flag(progress, "progress"),
    parallel = check_flag(parallel, "parallel"),
    keep_data = check_flag(keep_data, "keep_data"),
    coef_into = coef_into,
    precision = check_choice(precision, c("double", "single"), "precision"),
    device = check_choice(device, c("cpu", "cuda"), "device")
  )
  class(control) <- "manyridge_control"
  control
}

#' The control that a result keeps: its methods must run on a machine with no GPU
#' @param control A `ridge_control()`.
#' @noRd
drop_device <- function(control) replace(control, "device", "cpu")

#' @param control Any object.
#' @noRd
check_control <- function(control) {
  if (!inherits(control, "manyridge_control")) {
    abort_with_class("argument", "{.arg control} must come from {.fn ridge_control}.")
  }
  control
}
