test_that("bad views are refused", {
  a <- linked_views(10)$a
  b <- linked_views(10)$b
  named <- `rownames<-`(a, letters[1:10])
  expect_snapshot({
    refusal(gp_cca_fit(), "argument")
    refusal(gp_cca_fit(a), "shape")
    refusal(gp_cca_fit(list(a = a)), "shape")
    refusal(gp_cca_fit(list(a = a, a = b)), "names")
    refusal(gp_cca_fit(list(a = a, b = b[1:9, ])), "shape")
    refusal(gp_cca_fit(list(a = a, b = t(b))), "shape")
    refusal(gp_cca_fit(list(a = named, b = named[10:1, ])), "names")
    refusal(gp_cca_fit(list(a = a, b = replace(b, c(12, 25), c(NA, Inf)))), "missing")
    refusal(gp_cca_fit(list(a = iris[1:2], b = iris[3:5])), "type")
    refusal(gp_cca_fit(list(a = a, b = 0 * b)), "constant")
    refusal(gp_cca_fit(list(a = a, b = b), kernel = rbf_kernel(1e12)), "constant")
    refusal(gp_cca_fit(list(a = a, b = b), kernel = precomputed_kernel()), "kernel")
    refusal(
      gp_cca_fit(list(a = diag(3), b = matrix(1:9, 3)), kernel = precomputed_kernel()), "kernel"
    )
    refusal(gp_cca_fit(list(a = a * 1e100, b = b), kernel = polynomial_kernel()), "numeric")
  })
})

test_that("bad settings are refused", {
  views <- linked_views(10)
  binary <- list(a = linked_views(200)$a, b = rep(0:1, 100))
  expect_snapshot({
    refusal(gp_cca_fit(views, 0), "argument")
    refusal(gp_cca_fit(views, 10), "rank")
    refusal(gp_cca_fit(views, 3, kernel = linear_kernel()), "rank")
    refusal(gp_cca_fit(views, 4, n_inducing = 4), "rank")
    refusal(gp_cca_fit(binary, 2), "rank")
    refusal(gp_cca_fit(views, alpha = 0), "alpha")
    refusal(gp_cca_fit(views, alpha = 1:3), "shape")
    refusal(gp_cca_fit(views, alpha = c(a = 1, c = 2)), "names")
    refusal(gp_cca_fit(views, n_inducing = 1), "argument")
    refusal(gp_cca_fit(views, n_inducing = "all"), "argument")
    refusal(gp_cca_fit(views, solver = "newton"), "argument")
    refusal(gp_cca_fit(views, kernal = rbf_kernel()), "argument")
  })
})

test_that("a fit that is too large is refused before any work", {
  views <- list(a = seq_len(60000), b = sqrt(seq_len(60000)))
  expect_snapshot({
    refusal(gp_cca_fit(views), "size")
    refusal(gp_cca_cv(views), "size")
    refusal(gp_cca_fit(views, n_inducing = 50000), "size")
  })
})

test_that("bad tuning is refused", {
  views <- linked_views(10)
  expect_snapshot({
    refusal(gp_cca_cv(views, alpha = 1), "alpha")
    refusal(gp_cca_cv(views, alphas = c(1, -1)), "alpha")
    refusal(gp_cca_cv(views, kernels = list()), "kernel")
    refusal(gp_cca_cv(views, kernels = list(a = rbf_kernel(), b = linear_kernel())), "kernel")
    refusal(gp_cca_cv(views, cv = 1), "cv")
    refusal(gp_cca_cv(views, cv = 11), "cv")
    refusal(gp_cca_cv(views, cv = list(train = 1:6, test = 6:10)), "cv")
    refusal(gp_cca_cv(views, cv = list(train = 1:8, test = 9:10)), "cv")
    refusal(gp_cca_cv(views, cv = list(train = 1, test = 2:10)), "cv")
  })
})

test_that("methods refuse what they cannot answer", {
  withr::local_pdf(NULL)
  views <- list(size = mtcars[c("wt", "disp")], speed = mtcars[c("hp", "qsec")])
  fit <- gp_cca_fit(views)
  lean <- gp_cca_fit(views, control = ridge_control(keep_data = FALSE))
  grams <- list(a = diag(4), b = diag(4))
  expect_snapshot({
    refusal(predict(fit, mtcars), "shape")
    refusal(predict(fit, list(weight = mtcars)), "names")
    refusal(predict(fit, list(size = mtcars["wt"])), "names")
    refusal(predict(gp_cca_fit(grams, kernel = precomputed_kernel()), grams, sd = TRUE), "kernel")
    refusal(model_score(fit, views[1]), "shape")
    refusal(model_score(fit, view_rows(views, 1:2)), "shape")
    refusal(model_score(fit, list(size = mtcars, speed = mtcars[1:5, ])), "shape")
    refusal(coef(fit, type = "primal"), "kernel")
    refusal(coef(fit, views = "weight"), "argument")
    refusal(fitted(lean), "no_data")
    refusal(plot(fit, component = 2), "argument")
    refusal(plot(fit, which = "cv"), "argument")
    refusal(plot(fit, views = "size"), "argument")
    refusal(plot(fit, view_rows(views, 0)), "shape")
  })
})

test_that("warnings say what to do", {
  views <- linked_views()
  problem <- new_cca_problem(views, 1, NULL, "eigen", 1, 1, ridge_control())
  expect_snapshot({
    warning_of(gp_cca_fit(views, kernel = sigmoid_kernel(2)))
    warning_of(gp_cca_fit(views, solver = "lbfgs", max_iter = 3))
    warning_of(gp_cca_fit(views, alpha = 100))
    warning_of(gp_cca_fit(views, 3, alpha = 100))
    warning_of(gp_cca_cv(views, alphas = c(1e-9, 1e-5), kernels = rbf_kernel()))
    warning_of(warn_of_cca_fit(problem, indefinite = FALSE, converged = FALSE, eigenvalues = 1))
  })
})
