# A kernel matrix from a function of two rows.
pairwise <- function(x, y, value) {
  outer(seq_len(nrow(x)), seq_len(nrow(y)), Vectorize(function(i, j) value(x[i, ], y[j, ])))
}

distance <- function(a, b, length_scale) sqrt(sum(((a - b) / length_scale)^2))

plain_matern <- function(nu, length_scale) {
  function(a, b) {
    r <- sqrt(2 * nu) * distance(a, b, length_scale)
    if (r == 0) 1 else 2^(1 - nu) / gamma(nu) * r^nu * besselK(r, nu)
  }
}

kernel_cases <- list(
  list(linear_kernel(), function(a, b) sum(a * b)),
  list(rbf_kernel(2, variance = 3), function(a, b) 3 * exp(-distance(a, b, 2)^2 / 2)),
  list(matern_kernel(Inf, 2), function(a, b) exp(-distance(a, b, 2)^2 / 2)),
  list(matern_kernel(0.5, 2), plain_matern(0.5, 2)),
  list(matern_kernel(1.5, 2), plain_matern(1.5, 2)),
  list(matern_kernel(2.5, 2), plain_matern(2.5, 2)),
  list(matern_kernel(0.8, 2), plain_matern(0.8, 2)),
  list(matern_kernel(7, 2), plain_matern(7, 2)),
  list(polynomial_kernel(), function(a, b) (mean(a * b) + 1)^3),
  list(polynomial_kernel(4, 0.3, -1), function(a, b) (0.3 * sum(a * b) - 1)^4),
  list(sigmoid_kernel(), function(a, b) tanh(mean(a * b) + 1)),
  list(cosine_kernel(), function(a, b) sum(a * b) / sqrt(sum(a^2) * sum(b^2)))
)

test_that("each kernel, and its additive form, is its formula", {
  withr::local_seed(1)
  x <- matrix(rnorm(21), 7)
  y <- rbind(matrix(rnorm(54, 1), 18), x[1, ])
  for (case in kernel_cases) {
    expect_equal(kernel_matrix(case[[1]], x, y), pairwise(x, y, case[[2]]), tolerance = 1e-12)
    expect_equal(kernel_matrix(case[[1]], y), pairwise(y, y, case[[2]]), tolerance = 1e-12)
    additive <- function(a, b) mean(mapply(case[[2]], a, b))
    expect_equal(
      kernel_matrix(additive_kernel(case[[1]]), x, y), pairwise(x, y, additive),
      tolerance = 1e-12
    )
    expect_equal(
      kernel_matrix(additive_kernel(case[[1]]), x), pairwise(x, x, additive),
      tolerance = 1e-12
    )
  }
})

test_that("many columns, many rows and integers give the same formulas", {
  withr::local_seed(1)
  wide <- matrix(rnorm(4 * 1700), 4) / 20
  tall <- matrix(sample(1:5, 1200, replace = TRUE), 600)
  for (case in kernel_cases) {
    expect_equal(kernel_matrix(case[[1]], wide), pairwise(wide, wide, case[[2]]))
    expect_equal(
      kernel_matrix(case[[1]], tall, tall[1:2, ]), pairwise(tall, tall[1:2, ], case[[2]])
    )
  }
  expect_equal(kernel_matrix(rbf_kernel(1), tall), unname(exp(-as.matrix(dist(tall))^2 / 2)))
})

test_that("the exponential is right to rounding over its whole range", {
  x <- c(0, 2^(-30:0), seq(0.01, 37.6, length.out = 5001))
  found <- kernel_matrix(rbf_kernel(1), x, 0)
  expect_lt(max(abs(found / exp(-x^2 / 2) - 1)), 4 * .Machine$double.eps)
  expect_identical(c(kernel_matrix(rbf_kernel(1), c(0, 39, 1e150), 0)), c(1, 0, 0))
})

test_that("default length scales come from y, and ignore constant columns and offsets", {
  withr::local_seed(1)
  y <- cbind(sample(20), 100 * sample(20), 5)
  x <- y[1:4, ] + 1
  scales <- c(apply(y[, 1:2], 2, sd), Inf)
  wanted <- pairwise(x, y, function(a, b) exp(-distance(a, b, scales * sqrt(3))^2 / 2))
  expect_equal(kernel_matrix(rbf_kernel(), x, y), wanted)
  expect_equal(kernel_matrix(rbf_kernel(), x + 1e9, y + 1e9), wanted)
  expect_equal(
    kernel_matrix(additive_kernel(), x, y),
    pairwise(x, y, function(a, b) mean(exp(-((a - b) / scales)^2 / 2)))
  )
})

test_that("a Matern kernel of any order is its formula at every distance", {
  distances <- 10^seq(-13, 2.5, length.out = 2000)
  evaluate <- function(nu, x) drop(kernel_matrix(matern_kernel(nu, 1), cbind(x), cbind(0)))
  for (nu in c(0.01, 0.3, 1 - 1e-9, 1, 2, 3.5, 12.2)) {
    r <- sqrt(2 * nu) * distances
    expected <- 2 * (r / 2)^nu / gamma(nu) * besselK(r, nu, expon.scaled = TRUE) * exp(-r)
    found <- evaluate(nu, distances)
    expect_lt(max(abs(found - expected)), 1e-14)
    expect_lt(max(abs(found / expected - 1)[expected > 1e-250]), 1e-11)
    expect_identical(evaluate(nu, c(0, 1e9)), c(1, 0))
  }
  # The Bessel function overflows here, where the kernel is the first term of its series.
  expect_equal((1 - evaluate(50, 1e-6)) / 1e-12, 50 / 98, tolerance = 1e-3)
})

test_that("a rough kernel keeps its digits between close rows", {
  x <- cbind(c(0, 1000, 1000 + 1e-6))
  expect_equal(1 - kernel_matrix(matern_kernel(0.5, 1), x)[2, 3], 1e-6, tolerance = 1e-6)
})

test_that("columns and length scales are matched by name, and rows keep theirs", {
  cars <- mtcars[1:4, c("wt", "hp")]
  found <- kernel_matrix(rbf_kernel(c(hp = 50, wt = 1)), mtcars[1:2, ], cars)
  expect_equal(found, kernel_matrix(rbf_kernel(c(1, 50)), cars)[1:2, ])
  expect_identical(dimnames(found), list(rownames(cars)[1:2], rownames(cars)))
})

test_that("functions, precomputed kernels and rows of zeros", {
  x <- rbind(c(1, 2), c(0, 0), c(3, -1))
  expect_equal(kernel_matrix(tcrossprod, x, x[1:2, ]), tcrossprod(x, x[1:2, ]))
  expect_equal(kernel_matrix(additive_kernel(tcrossprod), x), tcrossprod(x) / 2)
  expect_equal(kernel_matrix(precomputed_kernel(), tcrossprod(x)), tcrossprod(x))
  expect_identical(kernel_matrix(cosine_kernel(), x)[2, ], c(0, 0, 0))
})

test_that("bad kernels are refused", {
  x <- matrix(1:6, 3)
  expect_snapshot({
    refusal(rbf_kernel(-1), "argument")
    refusal(matern_kernel(60), "argument")
    refusal(polynomial_kernel(1.5), "argument")
    refusal(additive_kernel(precomputed_kernel()), "kernel")
    refusal(kernel_matrix(rbf_kernel, x), "kernel")
    refusal(kernel_matrix("rbf", x), "kernel")
    refusal(kernel_matrix(rbf_kernel(1:3), x), "shape")
    refusal(kernel_matrix(function(a, b) 1, x), "kernel")
    refusal(kernel_matrix(function(a, b) tcrossprod(a, b) / 0, x), "kernel")
    refusal(kernel_matrix(function(a, b) tcrossprod(a, b^2), x), "kernel")
  })
})
