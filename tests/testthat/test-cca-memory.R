views <- linked_views(200, c(a = 12, b = 14))

# An exact problem on a machine that holds so many n by n matrices.
problem_with_capacity <- function(matrices, components = 1, n_inducing = NULL, solver = "eigen") {
  problem <- new_cca_problem(views, components, n_inducing, solver, 1000, 1e-6, ridge_control())
  problem$capacity <- matrices * 200^2
  problem
}

fit_problem <- function(problem, alpha) {
  kernels <- as_kernel_list(rbf_kernel(2), problem$data$layout)
  fit_views(problem, kernels, c(a = alpha, b = alpha), NULL)
}

test_that("the memory that is checked is that of the form which runs", {
  expect_needs <- function(matrices, ...) {
    problem <- problem_with_capacity(100, ...)
    kernels <- fit_view_kernels(as_kernel_list(rbf_kernel(2), problem$data$layout), problem$data)
    requirements <- cca_requirements(problem, kernels, problem$sample, 1)
    expect_equal(requirements$doubles, matrices * 200^2)
    expect_identical(fit_problem(problem, 0.01)$path == "dual", matrices == 2)
  }
  expect_needs(2)
  with_path(list(cca_grams = FALSE), expect_needs(12))
  expect_needs(12, solver = "lbfgs")
  expect_needs(12 / 100, n_inducing = 20)
  # So many components make the Gram form no cheaper.
  expect_needs(12, components = 20)
})

test_that("the Gram form hands over only if the feature form fits in memory", {
  expect_routes(fit_problem(problem_with_capacity(11), 0.01), "cca_grams")
  expect_error(
    fit_problem(problem_with_capacity(11), 1e-10), "At this `alpha`",
    class = "manyridge_error_size"
  )
  expect_routes(fit_problem(problem_with_capacity(12), 1e-10), absent = "cca_grams")
})
