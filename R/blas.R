#' The BLAS that the package is using
#'
#' If R runs on the slow reference BLAS when the package is installed, the package links a tuned
#' library that the system has. So the answer can differ from that of [utils::sessionInfo()].
#' `vignette("large-problems", "manyridge")` says how to choose the library.
#' @param control A [ridge_control()], whose `threads` limits the two counts. With
#'   `device = "cuda"`, a GPU that cannot be used is an error.
#' @return A list:
#' * `name`: `"OpenBLAS"`, `"Accelerate"`, `"MKL"`, `"BLIS"`, `"FlexiBLAS"`, `"ATLAS"`,
#'   `"reference"` or `"unknown"`.
#' * `file`: the file that holds it, which is the package's own if OpenBLAS was linked into it.
#' * `tuned`: `FALSE` for the reference BLAS, also behind FlexiBLAS.
#' * `single`: does it have the single precision that speeds up some searches?
#' * `threads`: the threads that it is given for a large call; 1 if they cannot be set.
#' * `tasks`: how many of the package's own threads call it side by side. OpenBLAS has a fixed
#'   number of buffers, which limits this to 64 in most builds.
#' * `device`: the name of the GPU that `control` selects, or `"cpu"`.
#' @export
#' @examples
#' str(blas_info())
blas_info <- function(control = ridge_control()) {
  native_machine(new_job(check_control(control)))$blas
}

#' Say once per session that the reference BLAS is holding the work back. src/init.c calls this too,
#' once the session has waited some seconds for the BLAS.
#' @param work A number: roughly the floating-point operations that lie ahead.
#' @param tuned `TRUE` or `FALSE`: is the BLAS in use a tuned one?
#' @noRd
mention_slow_blas <- function(work = Inf, tuned = blas_info()$tuned) {
  # About five seconds on the reference BLAS.
  large <- 1e10
  if (work < large || tuned || isTRUE(session$mentioned_blas)) {
    return(invisible())
  }
  session$mentioned_blas <- TRUE
  cli::cli_inform(c(
    i = "R is using its reference BLAS. A tuned one would make this fit many times faster.",
    " " = "{.code vignette(\"large-problems\", \"manyridge\")} shows how to get one."
  ), class = "manyridge_message_blas")
}
