for (route in names(engine_routes)) {
  test_that(paste("memory, threads and storage change nothing:", route), {
    for (data in list(many_targets(30, 4), many_targets(20, 26))) {
      fit <- function(y, ...) engine_routes[[route]](data$x, y, control = ridge_control(...))
      expected <- fit(data$y, threads = 1)
      expect_same_fit(fit(data$y, memory = 1, threads = 2), expected)
      coefs <- local_big_matrix(matrix(0, expected$coefs$dim[[1]], ncol(data$y)))
      expect_same_fit(fit(local_big_matrix(data$y), memory = 8000, coef_into = coefs), expected)
    }
  })
}

test_that("HDF5 and other delayed arrays are as the matrix", {
  data <- many_targets(20, 26)
  stored <- local_hdf5(data$y)
  expect_as_in_memory(data$x, stored, data$y, ridge_control(memory = 8000))
  bound <- DelayedArray::cbind(2 * stored[, 1:2], DelayedArray::DelayedArray(data$y[, 3:4]))
  expect_as_in_memory(data$x, bound, cbind(2 * data$y[, 1:2], data$y[, 3:4]), ridge_control())
  text <- DelayedArray::DelayedArray(matrix("a", 20, 2))
  expect_refusal(ridge_fit(data$x, text, 1), "type")
})

test_that("a chunk that spans several blocks is unpacked once in a pass", {
  skip_if_not_installed("DelayedArray")
  here <- environment()
  seed <- methods::setClass("Chunked", list(values = "matrix"), where = here)
  withr::defer(methods::removeClass("Chunked", where = here))
  define <- function(generic, method) methods::setMethod(generic, "Chunked", method, where = here)
  define("dim", function(x) dim(x@values))
  define(DelayedArray::chunkdim, function(x) c(10L, 70L))
  define(DelayedArray::extract_array, function(x, index) {
    reads[[length(reads) + 1]] <<- index[[2]]
    DelayedArray::extract_array(x@values, index)
  })
  data <- many_targets(60, 4, 400)
  y <- DelayedArray::DelayedArray(seed(values = data$y))
  unpacked <- function() tabulate(unlist(lapply(reads, function(j) unique((j - 1) %/% 70) + 1)))
  scan <- function(columns, memory) {
    reads <<- list()
    targets <- as_targets(y, data$x, "x")
    if (!is.null(columns)) targets <- subset_targets(targets, columns)
    survey_targets(targets, rep(1, 60), NULL, TRUE, new_job(ridge_control(memory = memory)))
  }
  reads <- list()
  expect_equal(scan(NULL, 1e5)$centre, unname(colMeans(data$y, na.rm = TRUE)))
  expect_identical(unpacked(), rep(1L, 6))
  # A worker's share starts inside a chunk.
  expect_equal(scan(101:400, 1e5)$centre, unname(colMeans(data$y[, 101:400], na.rm = TRUE)))
  expect_identical(unpacked(), c(0L, rep(1L, 5)))
  scan(NULL, 3e4)
  expect_lte(8 * 60 * max(lengths(reads)), 3e4 / 2)
})

test_that("the shape of the chunks changes nothing", {
  data <- many_targets(30, 4, 40)
  counts <- round(10 * data$y)
  storage.mode(counts) <- "integer"
  for (chunks in list(c(7, 13), c(1, 40))) {
    stored <- local_hdf5(counts, chunkdim = chunks)
    for (route in engine_routes[c("fixed", "tuned", "random")]) {
      fit <- function(y, ...) route(data$x, y, control = ridge_control(...))
      for (memory in c(1, 8000)) expect_same_fit(fit(stored, memory = memory), fit(counts))
    }
  }
})

test_that("stored targets are read in blocks, a few times over", {
  reads <- list()
  # Whatever has two dimensions and a `[` method is read through it.
  registerS3method("[", "watched", function(x, i, j, drop) {
    reads[[length(reads) + 1]] <<- j
    unclass(x)[, j, drop = FALSE]
  })
  for (data in list(many_targets(60, 4, 400), many_targets(40, 50, 400))) {
    for (route in c("fixed", "tuned", "pooled")) {
      reads <- list()
      y <- structure(data$y, class = "watched")
      engine_routes[[route]](data$x, y, control = ridge_control(memory = 3e5))
      expect_lt(8 * nrow(y) * max(lengths(reads)), 3e5 / 4)
      # A scan, a pass to score or at worst one for each of the five folds, and a pass to fit.
      expect_lte(max(tabulate(unlist(reads))), c(fixed = 2, tuned = 3, pooled = 5)[[route]])
    }
  }
})

test_that("y is never copied whole", {
  x <- simulate_data(1000, 3)$x
  y <- matrix(seq_len(5e5) %% 97L, 1000, dimnames = list(NULL, 1:500))
  control <- ridge_control(memory = 2e6)
  for (stored in list(y, y + 0, as.data.frame(y), stats::ts(y), local_big_matrix(y, "integer"))) {
    bytes <- allocations({
      model_score(ridge_cv(x, stored, control = control), x, stored, split = TRUE)
    })
    expect_lt(max(bytes), object.size(y) / 2)
  }
})

test_that("a large result is allocated once", {
  x <- simulate_data(1000, 3)$x
  fit <- ridge_cv(x, matrix(seq_len(2e5) %% 97L, 1000, dimnames = list(NULL, 1:200)))
  for (method in list(fitted, residuals, cv_predict, function(fit) predict(fit, x, TRUE))) {
    expect_identical(sum(allocations(method(fit)) > 4e5), 1L)
  }
})

test_that("a large block is freed before the next is made", {
  alive <- 0
  seen <- numeric()
  tracked <- function(values) {
    seen <<- c(seen, alive)
    alive <<- alive + 1
    tag <- new.env()
    reg.finalizer(tag, function(tag) alive <<- alive - 1)
    structure(values, tag = tag)
  }
  fit <- list(control = ridge_control(memory = 32e6))
  gc()
  values <- by_blocks(fit, 1:4, 1e6, function(block) tracked(matrix(block)))
  expect_equal(values, t(1:4))
  expect_identical(seen, numeric(4))
})

test_that("a failed read names its cause, and the next call works", {
  data <- many_targets(30, 4)
  expected <- ridge_cv(data$x, data$y)
  reads <- 0
  registerS3method("[", "failing", function(x, i, j, drop) {
    if ((reads <<- reads + 1) == failure) stop("the disk is gone")
    unclass(x)[, j, drop = FALSE]
  })
  y <- structure(data$y, class = "failing")
  # The first three reads scan the targets, and the rest are from inside the engine.
  for (failure in c(1, 3, 4, 6)) {
    reads <- 0
    error <- expect_refusal(ridge_cv(data$x, y, control = in_blocks), "storage")
    expect_identical(conditionMessage(error$parent), "the disk is gone")
    expect_same_fit(ridge_cv(data$x, y, control = in_blocks), expected)
  }
})
