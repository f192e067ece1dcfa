# The test double of NVIDIA's libraries, whose sources are in cuda/.

# Compiles the double once per session, and returns a directory that has it under NVIDIA's names.
build_cuda_double <- function(source_directory = testthat::test_path("cuda")) {
  directory <- file.path(tempdir(), "cuda-double")
  if (file.exists(file.path(directory, "libcuda.so.1"))) {
    return(directory)
  }
  dir.create(directory, showWarnings = FALSE)
  file.copy(list.files(source_directory, full.names = TRUE), directory)
  withr::local_dir(directory)
  writeLines("PKG_LIBS = $(LAPACK_LIBS) $(BLAS_LIBS) $(FLIBS) -pthread", "Makevars")
  arguments <- c("CMD", "SHLIB", "-o", "double.so", "driver.c", "libraries.c")
  output <- system2(file.path(R.home("bin"), "R"), arguments, stdout = TRUE, stderr = TRUE)
  if (!file.exists("double.so")) stop(paste(output, collapse = "\n"))
  file.symlink("double.so", c("libcublas.so.13", "libcusolver.so.12", "libcuda.so.1"))
  directory
}

# Sets the double's behaviour and resets its counters. Calls are numbered from 1; 0 selects none.
configure_double <- function(memory_bytes = 8e6, foreign_bytes = 0, device_count = 1,
                             driver_version = 13000, failing_call = 0, interrupting_call = 0,
                             product_error = 0) {
  settings <- as.double(mget(names(formals())))
  invisible(.C("configure_double", settings, PACKAGE = "double"))
}

get_double_state <- function() {
  state <- .C("get_double_state", double(4), character(2), PACKAGE = "double")
  stats::setNames(c(as.list(state[[1]]), state[[2]]), c(
    "call_count", "peak_bytes", "sent_bytes", "resource_count", "failed_function", "violation"
  ))
}

# Loads and self-tests the double. Until the calling test ends, every call that can be is offloaded.
local_cuda_double <- function(frame = parent.frame()) {
  testthat::skip_on_cran()
  testthat::skip_on_os(c("windows", "mac", "solaris"))
  directory <- build_cuda_double()
  if (!is.loaded("configure_double")) dyn.load(file.path(directory, "double.so"))
  withr::local_envvar(MANYRIDGE_CUDA_DIR = directory, .local_envir = frame)
  routes <- replace(as.list(getOption("manyridge.routes")), "offload", TRUE)
  withr::local_options(manyridge.routes = routes, .local_envir = frame)
  configure_double()
  device <- blas_info(ridge_control(device = "cuda"))$device
  testthat::skip_if(device != "Test double", "the session has loaded NVIDIA's libraries")
  configure_double()
}

expect_no_leak <- function() {
  testthat::expect_identical(
    get_double_state()[c("resource_count", "violation")], list(resource_count = 0, violation = "")
  )
}
