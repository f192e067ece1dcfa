# Spaces that keep no Gram matrix, and candidates that give weight to few columns.

# Five thin spaces and a wide one, with weights, a covariate, and gaps in the second target.
uneven_spaces <- function(widths = c(3, 1, 70, 6, 2, 9)) {
  d <- simulate_spaces(48, widths, targets = 4)
  d$x[[1]] <- round(4 * d$x[[1]] + 7)
  storage.mode(d$x[[1]]) <- "integer"
  d$weights <- replace(stats::runif(48, 0.5, 2), 5, 0)
  d$age <- stats::rnorm(48)
  d$y[c(2, 30), 2] <- NA
  d
}

expect_formula_of <- function(fit, d) {
  expect_formula(fit, d$x, d$y, d$age, d$weights, d$fold, grams = lapply(d$x, tcrossprod))
}

test_that("every solver equals the formula with thin spaces, and without them", {
  d <- uneven_spaces()
  d$y[c(2, 30), 2] <- 0
  deltas <- matrix(stats::runif(24, -5, 0), 6)
  for (solver in c("cholesky", "spectrum", "iteration")) {
    for (thin in list(NULL, FALSE)) {
      fit <- with_path(
        c(list(solver = solver), thin_spaces = thin),
        weighted_kernel_ridge_fit(d$x, d$y, deltas, covariates = d$age, weights = d$weights)
      )
      expect_formula_of(fit, d)
      expect_routes(fit, solver)
      expect_identical("thin_spaces" %in% fit$routes, is.null(thin))
    }
  }
})

test_that("every search finds the same with thin spaces as with their Gram matrices", {
  d <- uneven_spaces()
  kernels <- rep(list(linear_kernel()), 6)
  searches <- list(search_adaptive(), search_random(4), search_gradient(max_iter = 2))
  for (kernel in list(kernels, replace(kernels, 4, list(rbf_kernel())))) {
    for (search in searches) {
      fits <- lapply(c(TRUE, FALSE), function(thin) {
        with_path(list(thin_spaces = thin), withr::with_seed(1, {
          fit <- suppressWarnings(classes = "manyridge_warning_not_converged", {
            multiple_kernel_ridge_cv(
              d$x, d$y,
              kernel = kernel, search = search, intercept = FALSE, weights = d$weights
            )
          })
          expect_identical("thin_spaces" %in% fit$routes, thin)
          list(fit$cv_score, predict(fit, split = TRUE), coef(fit, "dual"), cv_predict(fit))
        }))
      })
      expect_equal(fits[[1]], fits[[2]], tolerance = 1e-6)
    }
  }
})

test_that("hundreds of groups keep no Gram matrix, and wide spaces keep theirs", {
  stored <- function(widths) {
    d <- simulate_spaces(160, widths, targets = 1)
    fit <- group_ridge_cv(d$x, d$y, search = search_random(2))
    vapply(add_design(problem_of_fit(fit, 1L))$design$grams, is.matrix, NA)
  }
  expect_identical(stored(c(50, rep(2, 200))), rep(c(TRUE, FALSE), c(1, 200)))
  expect_identical(sum(stored(rep(40, 12))), 4L)
  expect_identical(sum(stored(rep(40, 60))), 23L)
})

test_that("the likelihood step is the same from features, thin entries and stored ones", {
  for (widths in list(rep(1:3, 20), c(2, 90, rep(1:2, 30), 40))) {
    d <- simulate_spaces(70, widths, targets = 12)
    tune_with <- function(...) with_path(list(...), group_ridge_cv(d$x, d$y))
    plain <- tune_with(thin_spaces = FALSE, factored_step = FALSE)
    expect_routes(plain, absent = c("thin_spaces", "factored_step"))
    expect_gt(length(unique(plain$penalties$candidate)), 3)
    factored <- tune_with()
    expect_routes(factored, "factored_step")
    expect_close(factored$deltas, plain$deltas)
    expect_close(tune_with(factored_step = FALSE)$deltas, plain$deltas)
  }
})

test_that("candidates of few columns are scored and refitted in the primal", {
  d <- uneven_spaces()
  gammas <- rbind(diag(6), 1, c(1, 0, 0, 2, 0, 0), c(3, 0, 0, 1, 0, 0), 0)
  for (per_target in c(TRUE, FALSE)) {
    fits <- lapply(list(NULL, TRUE, FALSE), function(few) {
      with_path(as.list(c(few_columns = few)), group_ridge_cv(
        d$x, d$y,
        search = search_grid(gammas), covariates = d$age, weights = d$weights,
        cv = d$fold, per_target = per_target
      ))
    })
    expect_routes(fits[[1]], "few_columns", absent = "primal")
    expect_routes(fits[[3]], absent = "few_columns")
    for (fit in fits[1:2]) {
      expect_equal(fit$deltas, fits[[3]]$deltas)
      expect_close(fit$cv_score, fits[[3]]$cv_score)
      expect_close(coef(fit, "dual"), coef(fits[[3]], "dual"))
      expect_close(fitted(fit), fitted(fits[[3]]))
    }
    with_path(list(few_columns = TRUE), expect_formula_of(fits[[2]], d))
  }
})

test_that("known penalties that leave few columns are solved in the primal", {
  d <- uneven_spaces()
  deltas <- matrix(stats::runif(24, -3, 1), 6)
  deltas[3, 1:3] <- deltas[c(1, 6), 3] <- -Inf
  for (gaps in c("shared", "own")) {
    fit <- with_path(
      list(few_columns = TRUE, gaps = gaps),
      weighted_kernel_ridge_fit(d$x, d$y, deltas, covariates = d$age, weights = d$weights)
    )
    expect_routes(fit, c("few_columns", if (gaps == "own") "own_rows" else "shared_missing"))
    expect_formula_of(fit, d)
  }
})
