test_that("the default memory grows with the threads, within a quarter of the limit", {
  limit <- session$memory_limit
  withr::defer(session$memory_limit <- limit)
  session$memory_limit <- 2^35
  get_memory <- function(...) new_job(ridge_control(...))$memory
  expect_identical(get_memory(threads = 1), 3 * 2^28)
  expect_identical(get_memory(threads = 8), 3 * 2^31)
  expect_identical(get_memory(threads = 64), 2^33)
  expect_identical(get_memory(threads = 64, memory = 2^40), 2^40)
  session$memory_limit <- 2^30
  expect_identical(get_memory(threads = 1), 2^28)
})

test_that("the default thread count respects a scheduler, unless OMP_NUM_THREADS is set", {
  skip_if_not_installed("callr")
  skip_unless_installed_copy()
  # parallelly reads Slurm's variables once per process.
  counts <- callr::r(env = c(SLURM_CPUS_PER_TASK = "1"), function() {
    Sys.unsetenv("OMP_NUM_THREADS")
    scheduled <- asNamespace("manyridge")$native_machine()$threads
    Sys.setenv(OMP_NUM_THREADS = "3,1")
    c(scheduled, asNamespace("manyridge")$get_core_count())
  })
  expect_identical(counts, c(1L, 3L))
})

test_that("a future's worker defaults to one thread", {
  skip_if_not_installed("future")
  skip_unless_installed_copy()
  withr::local_envvar(OMP_NUM_THREADS = NA)
  previous_plan <- future::plan(future::multisession, workers = 2)
  withr::defer(future::plan(previous_plan))
  expect_identical(future::value(future::future(manyridge::blas_info()$tasks)), 1L)
})

test_that("concurrent callers fit OpenBLAS's buffer table", {
  skip_if_not(blas_info()$name == "OpenBLAS" && grepl("^Debian", utils::osVersion))
  expect_lte(blas_info(ridge_control(threads = 256))$tasks, 128)
})

test_that("Slurm's allocation limits the memory", {
  withr::local_envvar(SLURM_MEM_PER_NODE = "0", SLURM_MEM_PER_CPU = "50", SLURM_CPUS_ON_NODE = "2")
  expect_identical(get_memory_limit(), 100 * 2^20)
  withr::local_envvar(SLURM_MEM_PER_NODE = "120", SLURM_MEM_PER_CPU = NA)
  expect_error(kernel_matrix(rbf_kernel(), 1:5000), class = "manyridge_error_size")
})

test_that("the smallest limit among a cgroup's ancestors applies, in both versions", {
  mount <- withr::local_tempdir()
  write_file <- function(path, lines) {
    dir.create(dirname(file.path(mount, path)), showWarnings = FALSE, recursive = TRUE)
    writeLines(lines, file.path(mount, path))
  }
  read_limit <- function() read_cgroup_memory_limit(file.path(mount, "cgroup"), mount)
  expect_identical(read_limit(), Inf)
  write_file("cgroup", "0::/job/step")
  write_file("job/step/memory.max", "max")
  write_file("job/memory.max", "3000")
  expect_identical(read_limit(), 3000)
  write_file("cgroup", c("4:memory:/docker/id", "1:cpu:/job"))
  write_file("memory/memory.limit_in_bytes", "5000")
  expect_identical(read_limit(), 5000)
})

test_that("a failed allocation of a dense matrix is a size error", {
  expect_error(with_size_error(numeric(1e15), c(1e8, 1e7)), class = "manyridge_error_size")
  expect_error(
    with_size_error(abort_with_class("storage", "Truncated.")),
    class = "manyridge_error_storage"
  )
})

test_that("a truncated file is a storage error in every role", {
  skip_on_os("windows")
  skip_if_not_installed("BEDMatrix")
  skip_if_not_installed("bigmemory")
  x <- withr::with_seed(1, draw_genotypes(3000, 20))
  bed <- local_bed(x)
  big <- local_big_matrix(x)
  fit <- ridge_fit(x, x[, 1], 1)
  for (path in c(bed@path, big_matrix_path(big))) writeBin(readBin(path, "raw", 100), path)
  calls <- expression(
    ridge_fit(x, input, 1), ridge_fit(x, x, 1, covariates = input), predict(fit, input),
    gp_cca_fit(list(input, x)), kernel_matrix(rbf_kernel(), input), add_delays(input, 1),
    scale_runs(input, rep(1:2, each = 1500)), noise_ceiling(list(input, x)), model_score(input, x)
  )
  for (input in list(bed, big)) {
    for (call in calls) expect_error(eval(call), class = "manyridge_error_storage")
  }
})
