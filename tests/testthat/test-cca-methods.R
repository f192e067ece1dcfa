test_that("the standard deviation is the formula, and grows away from the data", {
  views <- linked_views(50, c(a = 2, b = 60))
  new <- linked_views(40, c(a = 2, b = 60), seed = 2)
  for (kernel in list(rbf_kernel(3, variance = 2), linear_kernel(), polynomial_kernel(2))) {
    for (count in c(12, Inf)) {
      fit <- withr::with_seed(
        1, gp_cca_fit(views, 2, kernel = kernel, alpha = c(0.02, 0.1), n_inducing = count)
      )
      found <- predict(fit, new, sd = TRUE)$sd
      for (view in names(views)) {
        z <- less_means(views[[view]])[fit$inducing[[view]], ]
        x <- less_means(new[[view]], views[[view]])
        across <- kernel_matrix(kernel, x, z)
        solved <- solve(kernel_matrix(kernel, z) + diag(fit$alpha[[view]], nrow(z)), t(across))
        expected <- sqrt(diag(kernel_matrix(kernel, x) - across %*% solved))
        expect_equal(unname(found[[view]]), matrix(expected, 40, 2), tolerance = 1e-7)
      }
    }
  }
  outward <- predict(gp_cca_fit(views), list(a = cbind(c(0, 3, 5, 50), 0)), sd = TRUE)$sd$a
  expect_true(all(diff(outward) > 0) && outward[[1]] < 0.1)
  expect_equal(outward[[4]], 1)
})

test_that("scores and loadings are plain correlations", {
  views <- linked_views(600, c(a = 2, b = 300, c = 2))
  new <- linked_views(30, c(a = 2, b = 300, c = 2), seed = 2)
  fit <- withr::with_seed(1, gp_cca_fit(views, 2, n_inducing = 10))
  expect_equal(fit$loadings, Map(cor, views, fitted(fit)))
  z <- predict(fit, new)
  expect_equal(model_score(fit, new), diag(cor(z$a, z$b) + cor(z$a, z$c) + cor(z$b, z$c)) / 3)
  expect_equal(model_score(fit, new[c("c", "a")]), diag(cor(z$a, z$c)))
  expect_equal(model_score(fit, views), fit$correlation)
  expect_equal(predict(fit), fitted(fit))
})

test_that("tidy, glance and nobs describe the fit", {
  fit <- gp_cca_fit(list(size = mtcars[c("wt", "disp")], speed = mtcars[c("hp", "qsec", "mpg")]), 2)
  table <- tidy(fit)
  expect_identical(dim(table), c(10L, 4L))
  expect_identical(
    table$loading[table$term == "qsec" & table$component == 2], fit$loadings$speed[["qsec", 2]]
  )
  expect_equal(glance(fit), data.frame(
    nobs = 32, n_views = 2, n_components = 2, objective = -sum(fit$eigenvalues^2),
    correlation = mean(fit$correlation), cv_score = NA_real_, converged = TRUE
  ))
  expect_identical(nobs(fit), 32L)
  expect_identical(rownames(coef(fit)$size), rownames(mtcars))
})

test_that("coef gives the weights of the linear views of a mixed fit", {
  views <- linked_views()
  fit <- gp_cca_fit(views, kernel = list(rbf_kernel(), additive_kernel(linear_kernel())))
  weights <- coef(fit, "primal", views = "b")
  expect_named(weights, "b")
  expect_equal(less_means(views$b) %*% weights$b, fitted(fit)$b)
})

test_that("a fit survives saving, and keep_data = FALSE keeps nothing that grows with the rows", {
  fit <- function(n, ...) {
    views <- lapply(linked_views(n), `rownames<-`, paste0("r", seq_len(n)))
    withr::with_seed(1, gp_cca_fit(views, n_inducing = 10, control = ridge_control(...)))
  }
  new <- linked_views(5, seed = 2)
  whole <- fit(100)
  lean <- unserialize(serialize(fit(100, keep_data = FALSE), NULL))
  expect_identical(lean$format_version, 3L)
  expect_equal(predict(lean, new, sd = TRUE), predict(whole, new, sd = TRUE))
  expect_equal(coef(lean), coef(whole))
  expect_identical(
    object.size(fit(1000, keep_data = FALSE)), object.size(fit(100, keep_data = FALSE))
  )
})

test_that("print and summary", {
  views <- list(sepal = iris[1:2], petal = iris[3:4])
  expect_snapshot(gp_cca_fit(views, 2, kernel = list(rbf_kernel(), linear_kernel())))
  expect_snapshot(
    summary(
      gp_cca_cv(
        views,
        alphas = c(1e-3, 0.03, 0.3), kernels = list(rbf_kernel(), linear_kernel()),
        cv = rep(1:3, 50)
      )
    )
  )
})

test_that("plot draws a panel per pair of views and one for the scores, and restores par", {
  withr::local_pdf(NULL)
  panels <- 0
  hooks <- getHook("plot.new")
  setHook("plot.new", function() panels <<- panels + 1)
  withr::defer(setHook("plot.new", hooks, "replace"))
  count <- function(...) {
    panels <<- 0
    plot(...)
    panels
  }
  views <- linked_views(30, c(a = 2, b = 2, c = 2))
  fit <- gp_cca_cv(views, 2, kernels = rbf_kernel(), cv = 2)
  before <- par("mfrow", "mar")
  expect_identical(count(fit), 4)
  expect_identical(par("mfrow", "mar"), before)
  expect_identical(count(fit, which = "cv"), 1)
  expect_identical(
    count(fit, views[-1], component = 2, which = "views", col = "red", xaxs = "i"), 1
  )
  expect_equal(par("usr")[1:2], range(fitted(fit)$b[, 2]))
})

test_that("every method refuses a fit of a later format", {
  views <- linked_views(20)
  later <- replace(gp_cca_fit(views), "format_version", 99L)
  scored <- function(fit) model_score(fit, views)
  for (method in c(coef, fitted, nobs, tidy, glance, summary, print, plot, predict, scored)) {
    expect_error(method(later), class = "manyridge_error_version")
  }
})

test_that("summary gives each pair's correlation and each view's explained variance", {
  views <- linked_views(50, c(a = 2, b = 3, c = 2))
  fit <- gp_cca_fit(views, 2)
  z <- fitted(fit)
  report <- summary(fit)
  plain <- with(report$pairs, mapply(function(k, a, b) {
    cor(z[[a]][, k], z[[b]][, k])
  }, component, view, other))
  expect_equal(report$pairs$correlation, plain)
  residuals <- lm.fit(cbind(1, z$b[, 2]), scale(views$b))$residuals
  expect_equal(
    subset(report$variance, view == "b" & component == 2)$explained, 1 - sum(residuals^2) / (3 * 49)
  )
  fit$weights <- rep(c(0, 1, 2, 3, 4), 10)
  fit$scores$a[1:7, ] <- NA
  kept <- rep(8:50, fit$weights[8:50])
  expect_equal(summary(fit)$pairs$correlation[[1]], cor(z$a[kept, 1], z$b[kept, 1]))
})

test_that("summary notes a component that is a curve of an earlier one, and no other", {
  withr::local_seed(1)
  latents <- matrix(runif(300, -1, 1), 150)
  noisy <- function(x) lapply(c(a = 1, b = 2), function(i) x + rnorm(300, sd = 0.1))
  one <- gp_cca_fit(noisy(latents[, c(1, 1)]), 2)
  expect_identical(summary(one)$curves[1:2], data.frame(component = 2L, of = 1L))
  expect_output(print(one), "Component 2 is mostly a curve of component 1")
  expect_identical(nrow(summary(gp_cca_fit(noisy(latents), 2))$curves), 0L)
})

test_that("plots take covariates, and skip pairs of views that share no row", {
  views <- linked_views(60, c(a = 2, b = 3, c = 2))
  site <- rep(c("x", "y"), 30)
  fit <- gp_cca_fit(views, covariates = site)
  score <- model_score(fit, views[1:2], covariates = site)
  expect_identical(
    titles(plot(fit, without_rows(views, c = 1:60), covariates = site)),
    sprintf("Component 1: r = %.2f", score)
  )
  rare <- without_rows(views, c = 21:60)
  nested <- nested_cv(gp_cca_cv, rare, kernels = rbf_kernel(), alphas = 0.01, outer = 3)
  expect_length(titles(plot(nested)), 1)
  expect_error(plot(nested, views = c("a", "c")), class = "manyridge_error_shape")
})
