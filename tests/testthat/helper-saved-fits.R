# The result of each method on a format 2 `case`: a `fit`, `new` rows, their targets `new_y`, and
# perhaps their `covariates`. tools/save-fits-v2.R records these results. Calls that throw a
# `manyridge_error` are omitted, so a later version may support more of them.
call_saved_fit_methods <- function(case) {
  fit <- case$fit
  new <- case[["new"]]
  y <- case[["new_y"]]
  z <- case[["covariates"]]
  # The recorded uncertainty takes imputed values as known.
  filled <- case[["filled"]] %||% new
  shared <- alist(
    predict = predict(fit, new, covariates = z),
    coef = coef(fit), fitted = fitted(fit), nobs = nobs(fit), glance = as.data.frame(glance(fit))
  )
  ridge <- alist(
    sd = predict(fit, filled, covariates = z, sd = TRUE, plug_in = TRUE),
    split = predict(fit, new, covariates = z, split = TRUE), dual = coef(fit, type = "dual"),
    predict_last = predict(fit, new, covariates = z, targets = 2), residuals = residuals(fit),
    cv_predict = cv_predict(fit), score = model_score(fit, new, y, covariates = z, partial = FALSE),
    reliability = reliability(fit, filled, spaces = names(fit$kernels), plug_in = TRUE),
    components = variance_components(fit),
    log_likelihood = logLik(fit),
    tidy_coefs = as.data.frame(tidy(fit, type = "coefficients"))[1:3],
    partition = partition_variance(fit, new, y, block = 1, covariates = z),
    # The recorded scores are those of the whole prediction.
    permutation = replace(
      permutation_test(fit, new, y, block = 1, n = 19, covariates = z), "score",
      list(unname(model_score(fit, new, y, covariates = z, partial = FALSE)))
    )
  )
  cca <- alist(
    sd = predict(fit, new, covariates = z, sd = TRUE),
    score = model_score(fit, new, covariates = z),
    importance = feature_importance(fit, new, covariates = z, n_repeats = 1),
    permutation = permutation_test(fit, new, block = 1, n = 19, covariates = z)
  )
  score_whole <- function() {
    if (is_nested_cca(fit)) model_score(fit) else model_score(fit, partial = FALSE)
  }
  nested <- alist(
    score = score_whole(), correlation = model_score(fit, metric = "correlation", partial = FALSE),
    partition = partition_variance(fit, block = 1),
    permutation = permutation_test(fit, block = 1, n = 19)
  )
  calls <- switch(class(fit)[[1]],
    manyridge_fit = c(shared, ridge),
    manyridge_cca = c(shared, cca),
    nested
  )
  frame <- environment()
  results <- lapply(c(calls, tidy = quote(as.data.frame(tidy(fit)))), function(call) {
    tryCatch(withr::with_seed(1, eval(call, frame)), manyridge_error = function(error) NULL)
  })
  Filter(Negate(is.null), results)
}

# What every method answers for a `case`: a `fit`, with `new` rows and perhaps their targets
# `new_y`. A refusal's answer is its class. tools/save-fits-v1-more.R records these answers.
saved_fit_answers <- function(case) {
  fit <- case$fit
  new <- case[["new"]]
  shared <- alist(
    predict = predict(fit, new), coef = coef(fit), fitted = fitted(fit),
    glance = as.data.frame(glance(fit)), tidy = as.data.frame(tidy(fit))
  )
  ridge <- alist(
    predict_last = predict(fit, new, targets = 3), dual = coef(fit, type = "dual"),
    residuals = residuals(fit), cv_predict = cv_predict(fit),
    cv_predict_some = cv_predict(fit, c(3, 1)), score = model_score(fit, new, case$new_y),
    shares = model_score(fit, new, case$new_y, split = TRUE), method = summary(fit)$method
  )
  cca <- alist(sd = predict(fit, new, sd = TRUE), score = model_score(fit, new))
  frame <- environment()
  lapply(c(shared, if (inherits(fit, "manyridge_fit")) ridge else cca), function(call) {
    tryCatch(eval(call, frame), manyridge_error = function(refusal) class(refusal)[[1]])
  })
}
