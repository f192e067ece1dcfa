test_that("a view is predicted by kernel ridge, with its own units and names", {
  views <- linked_views(60)
  views$b <- `colnames<-`(1000 + 50 * views$b, c("p", "q", "r"))
  new <- `rownames<-`(linked_views(20, seed = 2)$a, letters[1:20])
  fit <- gp_cca_fit(views, kernel = rbf_kernel(1))
  found <- predict(fit, list(a = new), view = "b")
  expect_identical(dimnames(found), list(letters[1:20], c("p", "q", "r")))
  gram <- plain_rbf(1)(views$a, views$a)
  parts <- eigen(gram, symmetric = TRUE)
  features <- parts$vectors %*% diag(sqrt(pmax(parts$values, 0)))
  for (j in 1:3) {
    plain <- function(log_alpha) {
      system <- rbind(cbind(gram + diag(exp(log_alpha), 60), 1), c(rep(1, 60), 0))
      cbind(plain_rbf(1)(new, views$a), 1) %*% solve(system, c(views$b[, j], 0))
    }
    distance <- function(log_alpha) sqrt(mean((plain(log_alpha) - found[, j])^2))
    matched <- optimize(distance, c(-8, 5), tol = 1e-9)
    expect_lt(matched$objective, 1e-3)
    chosen <- ridge_cv(features, views$b[, j], cv = "loo")$alpha
    expect_lt(abs(matched$minimum - log(chosen)), 1)
  }
})

test_that("each row is predicted from the views that it has", {
  widths <- c(a = 2, b = 3, c = 2)
  kernels <- list(rbf_kernel(), rbf_kernel(), linear_kernel())
  views <- linked_views(80, widths)
  fit <- withr::with_seed(1, gp_cca_fit(views, kernel = kernels, n_inducing = 25))
  new <- linked_views(100, widths, seed = 2)
  new$c[1:3, ] <- NA
  new$a[3, 1] <- NA
  found <- predict(fit, new, view = "b")
  expect_equal(found[1:2, ], predict(fit, new["a"], view = "b")[1:2, ])
  expect_true(all(is.na(found[3, ])))
  expect_gt(min(diag(cor(found[-3, ], new$b[-3, ]))), 0.7)
})

test_that("a view is not predicted without another view, or without the training rows", {
  views <- linked_views(20)
  fit <- gp_cca_fit(views)
  expect_error(predict(fit, views["b"], view = "b"), class = "manyridge_error_shape")
  expect_error(predict(fit, views, view = "z"), class = "manyridge_error_argument")
  expect_error(predict(fit, views, view = c("a", "b")), class = "manyridge_error_argument")
  lean <- gp_cca_fit(views, control = ridge_control(keep_data = FALSE))
  expect_error(predict(lean, views, view = "b"), class = "manyridge_error_no_data")
})
