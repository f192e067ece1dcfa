draw_two_spaces <- function(row_count = 30) {
  x <- lapply(c(a = 3, b = 2), function(width) matrix(rnorm(row_count * width), row_count))
  list(x = x, y = x$a %*% matrix(rnorm(6), 3) + rnorm(row_count * 2))
}

test_that("set_fields() keeps a NULL field and rejects an unknown one", {
  expect_identical(set_fields(list(a = 1, b = 2), a = NULL), list(a = NULL, b = 2))
  expect_error(set_fields(list(a = 1), b = 2), "Unknown field")
})

test_that("data, design and selection records have the same fields from every source", {
  withr::local_seed(1)
  data <- draw_two_spaces()
  problem <- new_problem(
    "group_ridge_cv", data$x, data$y, TRUE, rnorm(30), NULL, FALSE, ridge_control(),
    cv = 3, several = TRUE
  )
  restored <- problem_of_fit(group_ridge_fit(data$x, data$y, 1), 1:2)
  data_fields <- names(do.call(new_data, vector("list", 8)))
  for (source in list(problem, restored, problem_of_spaces(problem, integer()))) {
    prepared <- add_design(source)
    expect_named(prepared, data_fields)
    expect_named(prepared$design, names(new_design(problem, NULL)))
  }
  for (search in list(search_adaptive(), search_random(2), search_gradient(max_iter = 1))) {
    settings <- tuning_settings(problem, NULL, TRUE, "r2", "best", search)
    selection <- run_search(add_design(problem), tune_and_refit, settings, NULL)
    expect_named(selection, names(new_selection(matrix(0))))
  }
})

test_that("an outer fold is passed by value, and the estimator's fit returns it", {
  withr::local_seed(2)
  data <- draw_two_spaces()
  uses <- rep(1:0, c(20, 10))
  fold <- set_fields(new_outer_fold(tempfile(), FALSE), uses = uses, test = 21:30)
  fit <- group_ridge_cv(data$x, data$y, .fold = fold)
  expect_null(fold$targets)
  expect_equal(fit$fold$targets$centre, colMeans(data$y[1:20, ]))
  expect_equal(fit$deltas, group_ridge_cv(data$x, data$y, weights = uses)$deltas)
})

test_that("the smaller models of a mixed model are refitted by REML", {
  withr::local_seed(3)
  data <- draw_two_spaces(60)
  take_rows <- function(rows) lapply(data$x, `[`, rows, )
  y <- data$y[, 1]
  table <- partition_variance(ridge_reml(take_rows(1:40), y[1:40]), take_rows(41:60), y[41:60])
  smaller <- ridge_reml(data$x$a[1:40, ], y[1:40])
  expected <- model_score(smaller, data$x$a[41:60, ], y[41:60])
  expect_equal(table$alone[[1]], unname(expected))
})
