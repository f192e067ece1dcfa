# R's own packages on jobs that they can do. Needs glmnet, MASS, multiridge, rrBLUP and kernlab.
# Rscript bench/r-peers.R [glmnet mgaussian lm.ridge multiridge rrBLUP kcca]

source("bench/measure.R")

split_rows <- function(d, n) {
  train <- seq_len(n)
  rows <- function(keep) lapply(d$x, function(space) space[keep, , drop = FALSE])
  list(x = rows(train), newdata = rows(-train), y = d$y[train, ], new_y = d$y[-train, ])
}

# Targets of which half the variance is signal.
regression <- function(n, widths, targets) {
  d <- simulate_targets(n + 3000, widths, 1)
  signal <- Reduce(`+`, Map(function(space, share) {
    space %*% matrix(stats::rnorm(ncol(space) * targets), ncol(space)) * sqrt(share / ncol(space))
  }, d$x, prop.table(seq_along(widths)^-3)))
  d$y <- signal + stats::rnorm(length(signal))
  split_rows(d, n)
}

# Each side fits, and returns a function that predicts the new rows.
contest <- function(label, theirs, ours, error) {
  outcome <- function(side) {
    seconds <- system.time(utils::capture.output(predict_new <- side()))[["elapsed"]]
    c(seconds = seconds, error = error(predict_new()))
  }
  found <- list(peer = outcome(theirs), ours = outcome(ours))
  report(label, c(found, ratio = found$peer[[1]] / found$ours[[1]]))
}

squared_error <- function(d) function(predictions) mean((drop(predictions) - d$new_y)^2)

our_ridge <- function(d, ...) {
  function() {
    fit <- group_ridge_cv(d$x, d$y, ..., control = quiet)
    function() predict(fit, d$newdata)
  }
}

against_glmnet <- function(n, p, targets, family) {
  d <- regression(n, p, targets)
  fold <- rep_len(1:10, n)
  loadNamespace("glmnet")
  contest(
    paste("cv.glmnet", family, n, "x", p, "x", targets),
    function() {
      fit <- glmnet::cv.glmnet(
        d$x[[1]],
        d$y,
        family = family,
        alpha = 0,
        foldid = fold,
        standardize = FALSE
      )
      function() predict(fit, d$newdata[[1]], s = "lambda.min")
    },
    our_ridge(d, cv = fold, per_target = FALSE),
    squared_error(d)
  )
}

against_lm_ridge <- function() {
  d <- regression(5000, 500, 1)
  contest("lm.ridge 5000 x 500", function() {
    fit <- MASS::lm.ridge(d$y ~ d$x[[1]], lambda = 10^seq(-1, 6, by = 1 / 3))
    function() cbind(1, d$newdata[[1]]) %*% stats::coef(fit)[which.min(fit$GCV), ]
  }, our_ridge(d), squared_error(d))
}

against_multiridge <- function() {
  d <- regression(400, rep(1500, 3), 1)
  loadNamespace("multiridge")
  contest(
    "multiridge 400 x 3 x 1500",
    function() {
      blocks <- multiridge::createXXblocks(d$x)
      folds <- multiridge::CVfolds(d$y, model = "linear", kfold = 5)
      tuned <- multiridge::optLambdasWrap(
        penaltiesinit = rep(1000, 3),
        XXblocks = blocks,
        Y = d$y,
        folds = folds,
        model = "linear",
        score = "mse"
      )
      fit <- multiridge::IWLSridge(
        multiridge::SigmaFromBlocks(blocks, tuned$optpen),
        d$y,
        model = "linear"
      )
      function() {
        new_blocks <- multiridge::createXXblocks(d$x, d$newdata)
        multiridge::predictIWLS(
          fit,
          Sigmanew = multiridge::SigmaFromBlocks(new_blocks, tuned$optpen)
        )
      }
    },
    our_ridge(d),
    squared_error(d)
  )
}

against_rrblup <- function() {
  d <- regression(1500, 5000, 1)
  contest("rrBLUP 1500 x 5000", function() {
    fit <- rrBLUP::mixed.solve(d$y, Z = d$x[[1]])
    function() d$newdata[[1]] %*% fit$u + c(fit$beta)
  }, our_ridge(d, cv = "loo"), squared_error(d))
}

# The error is 1 minus the first component's correlation on new rows.
against_kcca <- function() {
  views <- simulate_views(2500, 5)$x
  x <- lapply(views, utils::head, 500)
  newdata <- lapply(views, utils::tail, 2000)
  rbf <- kernlab::rbfdot(1 / (2 * 5))
  contest(
    "kcca 500 x 5",
    function() {
      fit <- kernlab::kcca(x[[1]], x[[2]], kernel = rbf, ncomps = 2)
      project <- function(view, coefs) {
        kernlab::kernelMatrix(rbf, newdata[[view]], x[[view]]) %*% coefs
      }
      function() list(project(1, fit@xcoef), project(2, fit@ycoef))
    },
    function() {
      fit <- gp_cca_fit(x, 2, control = quiet)
      function() predict(fit, newdata)
    },
    function(scores) 1 - abs(stats::cor(scores[[1]][, 1], scores[[2]][, 1]))
  )
}

run_sections(list(
  glmnet = function() {
    for (p in c(500, 5000)) {
      against_glmnet(1e6 / p + 800, p, 1, "gaussian")
    }
  },
  mgaussian = function() against_glmnet(1000, 300, 20, "mgaussian"),
  lm.ridge = against_lm_ridge,
  multiridge = against_multiridge,
  rrBLUP = against_rrblup,
  kcca = against_kcca
))
