# Runs the test files that FILTER selects with `device = "cuda"` as the default, on the test double,
# and with every product and decomposition offloaded.
source("tests/testthat/helper-cuda.R")
Sys.setenv(MANYRIDGE_CUDA_DIR = build_cuda_double("tests/testthat/cuda"))
options(manyridge.routes = list(offload = TRUE))

cuda_control <- manyridge::ridge_control
formals(cuda_control)$device <- "cuda"
utils::assignInNamespace("ridge_control", cuda_control, "manyridge")
stopifnot("offload" %in% manyridge::ridge_fit(mtcars[-1], mtcars$mpg, 1)$routes)

source("tools/test.R")
