# The libraries are loaded once per process, so each test runs in a new one.

# Runs `steps(get_device)` with the double under the names `files`. `get_device(...)` configures the
# double, and returns the device's name or the message of the classed error.
run_in_new_process <- function(steps, files) {
  local_cuda_double()
  skip_if_not_installed("callr")
  skip_unless_installed_copy()
  skip_if(nzchar(Sys.which("nvidia-smi")), "the system has NVIDIA's libraries")
  double <- file.path(build_cuda_double(), "double.so")
  directory <- withr::local_tempdir()
  file.symlink(double, file.path(directory, files))
  withr::local_envvar(MANYRIDGE_CUDA_DIR = directory)
  functions <- lapply(list(steps, configure_double), `environment<-`, globalenv())
  callr::r(function(double, steps, configure_double) {
    dyn.load(double)
    options(cli.condition_width = Inf)
    steps(function(...) {
      configure_double(...)
      control <- manyridge::ridge_control(device = "cuda")
      tryCatch(manyridge::blas_info(control)$device, manyridge_error_device = conditionMessage)
    })
  }, c(double, functions))
}

test_that("each failure of loading or of the self-test is named, and a later attempt succeeds", {
  messages <- run_in_new_process(function(get_device) {
    c(
      get_device(device_count = 0), get_device(driver_version = 12080),
      vapply(1:5, function(call) get_device(failing_call = call), ""),
      get_device(product_error = 1e-9), get_device()
    )
  }, c("libcuda.so.1", "libcublas.so.13", "libcusolver.so.12"))
  expected <- c(
    "CUDA_ERROR_NO_DEVICE", "the driver supports CUDA 12.*libcusolver.so.11", "cuInit",
    "cuDriverGetVersion", "cuDeviceGet\\(", "cuDeviceGetName", "cuDevicePrimaryCtxRetain",
    "self-test failed at the double-precision product", "^Test double$"
  )
  for (i in seq_along(expected)) expect_match(messages[[i]], expected[[i]])
})

test_that("a missing library or symbol is named, and CUDA 12 is found", {
  messages <- run_in_new_process(function(get_device) {
    add_library <- function(file, target = "double") {
      path <- file.path(Sys.getenv("MANYRIDGE_CUDA_DIR"), file)
      file.symlink(getLoadedDLLs()[[target]][["path"]], path)
      path
    }
    messages <- get_device()
    for (file in c("libcuda.so.1", "libcusolver.so.11")) {
      add_library(file)
      messages <- c(messages, get_device())
    }
    add_library("libcublas.so.12")
    add_library("libcusolver.so.12", target = "stats")
    # A driver for CUDA 12 rules out the second, which has none of the symbols.
    c(messages, get_device(), get_device(driver_version = 12000))
  }, "unused")
  expected <- c(
    "load libcuda.so.1", "load cuSOLVER", "load libcublas.so.12",
    "lack the symbol cusolverDnCreate", "^Test double$"
  )
  for (i in seq_along(expected)) expect_match(messages[[i]], expected[[i]])
})
