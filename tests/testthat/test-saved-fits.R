saved_fits <- readRDS(test_path("fixtures", "fits-v1.rds"))

for (name in names(saved_fits)) {
  test_that(paste("a fit saved in format 1 still works:", name), {
    saved <- saved_fits[[name]]
    fit <- saved$fit
    expect_identical(fit$format_version, 1L)
    expect_equal(do.call(predict, c(list(fit), saved$args)), saved$prediction)
    expect_output(print(fit), "24 rows")
    expect_output(print(summary(fit)), "24 rows")
    expect_true(all(is.finite(unlist(coef(fit)))))
    withr::with_pdf(NULL, expect_silent(plot(fit)))
    expect_identical(glance(fit)$nobs, 24L)
    if (inherits(fit, "manyridge_fit")) {
      held_out <- fitted(fit) + residuals(fit) - cv_predict(fit)
      expect_equal(colMeans(held_out^2, na.rm = TRUE), fit$cv_mse)
    }
  })
}

more_fits <- readRDS(test_path("fixtures", "fits-v1-more.rds"))

for (name in names(more_fits)) {
  test_that(paste("every method answers as it did when format 1 was saved:", name), {
    case <- more_fits[[name]]
    expect_identical(case$fit$format_version, 1L)
    expect_equal(saved_fit_answers(case), case$answers)
    expect_output(print(case$fit), "18 rows")
    expect_output(print(summary(case$fit)), "18 rows")
  })
}

test_that("a migrated fit has names and no bits, and is not migrated again", {
  for (case in c(saved_fits, more_fits)) {
    fit <- upgrade_fit(case$fit)
    expect_identical(fit$format_version, 3L)
    expect_type(fit$routes, "character")
    expect_identical(length(fit$routes) == 0, identical(fit[["solver"]], "lbfgs"))
    expect_false(any(c("solvers", "methods") %in% c(names(fit), names(fit$tuning))))
    expect_identical(upgrade_fit(fit), fit)
  }
  expect_identical(upgrade_fit(more_fits$cca_inducing$fit)$routes, "cca_dense")
})

test_that("a migrated fit has the elements of a new one, and the penalties that it had", {
  d <- simulate_spaces(18, c(3, 2))
  colnames(d$y) <- letters[1:4]
  new <- list(
    gradient = group_ridge_cv(d$x, d$y), infinite = group_ridge_fit(d$x, d$y, 1),
    cca_inducing = gp_cca_fit(d$x)
  )
  filled <- function(parts) sort(names(Filter(Negate(is.null), unclass(parts))))
  for (name in names(new)) {
    fit <- upgrade_fit(more_fits[[name]]$fit)
    expect_identical(filled(fit), setdiff(filled(new[[name]]), "arguments"))
    expect_identical(filled(fit$tuning), filled(new[[name]]$tuning))
  }
  for (case in Filter(function(case) inherits(case$fit, "manyridge_fit"), more_fits)) {
    used <- case$fit$observed > 0
    deltas <- penalty_deltas(upgrade_fit(case$fit)$penalties)
    expect_equal(deltas[, used], unname(case$fit$deltas[, used]))
  }
})

format_2_cases <- readRDS(test_path("fixtures", "fits-v2.rds"))

for (name in names(format_2_cases)) {
  test_that(paste("every method returns what it did when format 2 was saved:", name), {
    case <- format_2_cases[[name]]
    if (name == "sparse") skip_if_not_installed("Matrix")
    if (name == "imputed") case$filled <- lapply(match_spaces(case$new, case$fit$layout), as.matrix)
    if (name == "bed") {
      skip_if_not_installed("BEDMatrix")
      withr::local_dir(withr::local_tempdir())
      write_bed(case$genotypes, "genotypes.bed")
    }
    # Each of its targets lacks one of the 19 rows, and logLik() counts observed rows.
    if (name == "reml_rows") attr(case$results$log_likelihood, "nobs") <- 19L - 1L
    results <- suppressWarnings(call_saved_fit_methods(case), classes = "manyridge_warning_version")
    # The limits are differences of refitted R2, so their rounding error does not shrink with them.
    for (limit in intersect(c("lower", "upper"), names(case$results$partition))) {
      expect_equal(1 + results$partition[[limit]], 1 + case$results$partition[[limit]])
      results$partition[[limit]] <- case$results$partition[[limit]] <- NULL
    }
    expect_equal(results[names(case$results)], case$results, tolerance = 1e-6)
    if (name == "bed") {
      labels <- lapply(dim(case$genotypes), seq_len)
      bed <- local_bed(`dimnames<-`(case$genotypes, labels))
      expect_warning(predict(case$fit, bed), "does not know its alleles")
    }
    expect_output(print(case$fit), "(19|20) rows")
    withr::with_pdf(NULL, expect_silent(plot(case$fit)))
    if (!inherits(case$fit, "manyridge_nested")) {
      expect_identical(case$fit$format_version, 2L)
      expect_identical(upgrade_fit(case$fit)$format_version, 3L)
      expect_output(print(summary(case$fit)), "(19|20) rows")
    }
  })
}
