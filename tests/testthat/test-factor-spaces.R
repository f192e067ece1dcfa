cages <- function(n) factor(rep_len(c("c", "a", "c", "d", "b", "c", "e"), n), c("z", letters[5:1]))
same_level <- function(a, b = a) outer(as.character(a), as.character(b), `==`) + 0

test_that("a factor's kernel is 1 within a level in every estimator, whatever scale is", {
  data <- simulate_data()
  cage <- cages(30)
  weights <- rep(c(1, 2, 0.5), 10)
  data$y <- data$y + 3 * as.integer(cage)
  data$y[c(2, 9), 2] <- NA
  for (name in estimator_names) {
    several <- name %in% several_names
    for (form in c("primal", "dual")) {
      args <- list(name, if (several) list(p = data$x, q = cage) else cage, data$y)
      if (several) args["groups"] <- list(NULL)
      if (grepl("kernel", name)) args$kernel <- linear_kernel()
      if (name == "group_ridge_fit") args$alpha <- c(2, 0.5)
      if (name == "weighted_kernel_ridge_fit") args$deltas <- c(1, -1)
      fit <- with_path(list(form = form), do.call(fit_with, c(args, weights = list(weights))))
      expect_identical(fit$primal, form == "primal")
      grams <- c(if (several) list(tcrossprod(data$x)), list(same_level(cage)))
      expect_formula(fit, data$x, data$y, weights = weights, grams = grams)
    }
  }
  expect_same_fit(ridge_cv(cage, data$y, scale = TRUE), ridge_cv(cage, data$y))
})

test_that("a level's coefficient is its BLUP, and new rows are matched by name", {
  y <- simulate_data()$y[, 1]
  cage <- cages(30)
  inverse <- solve(same_level(cage) / 2 + diag(30))
  mean <- sum(inverse %*% y) / sum(inverse)
  effects <- drop(same_level(letters[5:1], cage) %*% inverse %*% (y - mean)) / 2
  expected <- stats::setNames(c(mean, effects), c("(Intercept)", letters[5:1]))
  for (form in c("primal", "dual")) {
    fit <- with_path(list(form = form), ridge_fit(cage, y, 2))
    fit <- unserialize(serialize(fit, NULL))
    expect_equal(coef(fit), expected)
    expect_identical(fit$kernels$x$levels, letters[5:1])
    new <- c(one = "a", two = "z", three = NA, four = "e")
    wanted <- stats::setNames(mean + c(effects[[5]], 0, NA, effects[[1]]), names(new))
    expect_equal(predict(fit, new), wanted)
    expect_equal(predict(fit, factor(new)), wanted)
    expect_equal(predict(fit, data.frame(cage = new)), wanted)
  }
  expect_equal(coef(ridge_fit(as.character(cage), y, 2))[names(expected)], expected)
  expect_equal(coef(ridge_fit(data.frame(cage), y, 2)), expected)
  expect_equal(coef(ridge_fit(rep("all", 30), y, 1e-12)), c("(Intercept)" = mean(y), all = 0))
  numbered <- ridge_fit(factor(1e5 * as.integer(cage)), y, 2)
  expect_equal(predict(numbered, c(200000L, 600000L)), mean + effects[c(1, 5)])
})

test_that("a kernel for all spaces leaves a factor alone", {
  data <- simulate_data()
  x <- list(cage = cages(30), g = data$x)
  fit <- function(kernel) weighted_kernel_ridge_fit(x, data$y, c(0, 1), kernel = kernel)
  grams <- list(same_level(x$cage), kernel_matrix(rbf_kernel(), data$x))
  rbf <- rbf_kernel()
  for (kernel in list(rbf, list(rbf), list(g = rbf), list(linear_kernel(), rbf))) {
    expect_formula(fit(kernel), data$x, data$y, grams = grams)
  }
  expect_equal(predict(fit(rbf), rev(x)), fitted(fit(rbf)))
  expect_refusal(fit(list(g = rbf, cage = rbf)), "kernel", "cage")
})

test_that("a factor that is alone in its group is a space", {
  data <- simulate_data()
  cage <- cages(30)
  frame <- data.frame(data$x[, 1:2], cage, data$x[, 3:4])
  groups <- c("g", "g", "cage", "g", "g")
  fit <- group_ridge_fit(frame, data$y, c(g = 2, cage = 1), groups = groups, scale = TRUE)
  listed <- group_ridge_fit(list(g = data$x, cage = cage), data$y, c(2, 1), scale = TRUE)
  expect_equal(unname(coef(fit)), unname(coef(listed)[c(1:3, 6:10, 4:5), ]))
  expect_identical(rownames(coef(fit))[4:5], c("cage.e", "cage.d"))
  expect_equal(unname(predict(fit, frame[3:1, 5:1])), fitted(listed)[3:1, ], ignore_attr = TRUE)
  expect_equal(predict(fit, list(g = data$x, cage = cage)), fitted(listed))
  alone <- group_ridge_fit(cage, data$y, 1, groups = "cage")
  expect_equal(predict(alone, cage), fitted(ridge_fit(cage, data$y, 1)))
  expect_refusal(predict(fit, data$x), "names", "cage")
  expect_refusal(group_ridge_fit(frame, data$y, 1, groups = c(1, 1, 2, 2, 2)), "type", "cage")
})

test_that("missing labels, misplaced names and numbers in text are refused", {
  y <- stats::setNames(simulate_data()$y[, 1], paste0("m", 1:30))
  cage <- stats::setNames(cages(30), names(y))
  expect_named(fitted(ridge_fit(cage, unname(y), 1)), names(y))
  expect_refusal(ridge_fit(rev(cage), y, 1), "names")
  expect_refusal(group_ridge_fit(list(cage = replace(cage, 4, NA)), y, 1), "missing", "cage.*m4")
  expect_refusal(ridge_fit(addNA(replace(cage, 4, NA)), y, 1), "missing")
  expect_refusal(ridge_fit(as.character(y), y, 1), "type", "as.numeric")
  expect_refusal(ridge_fit(character(), y, 1), "shape")
  expect_refusal(predict(ridge_fit(cage, y, 1), diag(5)), "type", "factor")
})

test_that("a factor takes room for its rows and its levels, and not for their product", {
  set.seed(1)
  frame <- data.frame(age = rnorm(2e4), cage = factor(sample(300, 2e4, TRUE)))
  y <- rnorm(300)[frame$cage] + rnorm(2e4)
  alone <- ridge_fit(frame$cage, y, 2, intercept = FALSE)
  expect_equal(coef(alone), c(tapply(y, frame$cage, sum) / (table(frame$cage) + 2)))
  grouped <- group_ridge_fit(frame, y, c(1, 2), groups = c("age", "cage"))
  for (fit in list(alone, grouped)) {
    expect_routes(fit, "form_shortcuts")
    expect_lt(as.numeric(utils::object.size(fit[["x"]])), 40 * 2e4)
  }
})

test_that("a factor gives what its indicators give, in every method", {
  set.seed(1)
  cage <- factor(sample(rep_len(sprintf("c%02d", 1:40), 130)))
  dense <- with_names(same_level(cage, levels(cage)), NULL, levels(cage))
  age <- cbind(age = rnorm(130))
  y <- cbind(rnorm(40)[cage] + rnorm(130), age + rnorm(130))
  cut <- function(x) {
    rows <- function(at) list(age = age[at, , drop = FALSE], cage = x(at))
    list(x = rows(1:120), new = rows(121:130))
  }
  found <- cut(function(at) cage[at])
  expected <- cut(function(at) dense[at, ])
  # A factor's indicators are not centred, which shows only beside an intercept.
  for (form in c("primal", "dual")) {
    results <- with_path(list(form = form), lapply(list(found, expected), function(x) {
      method_results("group_ridge_cv", x$x, y[1:120, ], x$new, y[121:130, ],
        groups = NULL, intercept = FALSE, weights = rep(1:3, 40), cv = "loo"
      )$results
    }))
    expect_all_close(results[[1]], results[[2]], 1e-6)
  }
})
