#' @section Overview:
#' Each column of `y` is a target, and gets its own penalties. A `_cv` estimator chooses them by
#' cross-validation, and a `_fit` estimator takes them as given.
#'
#' | model | penalties chosen | penalties given |
#' | --- | --- | --- |
#' | ridge | [ridge_cv()] | [ridge_fit()] |
#' | kernel ridge | [kernel_ridge_cv()] | [kernel_ridge_fit()] |
#' | a penalty per feature space | [group_ridge_cv()] | [group_ridge_fit()] |
#' | a weight per kernel | [multiple_kernel_ridge_cv()] | [weighted_kernel_ridge_fit()] |
#' | a weighted mean of a fit per space | [stacked_ridge_cv()] | |
#' | a mixed model, by restricted likelihood | [ridge_reml()] | any of those above |
#' | Gaussian-process CCA, on views | [gp_cca_cv()] | [gp_cca_fit()] |
#'
#' * Settings: [kernels], [searches], and [ridge_control()] for memory, threads and files.
#' * Using a ridge fit: [manyridge_fit], [model_score()] and [cv_predict()].
#' * What one model or one space adds: [compare_fits()] and [partition_variance()].
#' * Before and after a fit: [align_rows()], [lagged()], [noise_ceiling()] and
#'   [permutation_test()].
#'
#' Start with `vignette("manyridge")`. `vignette("methods")` says what is computed, and
#' `vignette("internals")` how the code is laid out.
#'
#' @section Row names:
#' Rows are paired by position, and [align_rows()] brings inputs to one order by their IDs.
#' Two inputs that have a row name in different positions are rejected; the
#' dates of a `zoo` or `xts` series count as its names. In any container, names are taken for the
#' leftover row numbers of a data frame if all are whole numbers and the least is under 1,000, or
#' under five times the number of rows. Those are rejected only if the other input has the very same
#' ones in another order. To have small numeric IDs checked in full, give them a prefix.
#'
#' @section Conditions:
#' The package's errors have the class `manyridge_error` and one of these, for [tryCatch()]:
#'
#' | class | cause |
#' | --- | --- |
#' | `manyridge_error_alleles` | a variant of a PLINK input has other alleles than in the fit |
#' | `manyridge_error_alpha` | a penalty is out of range, or `alpha` was given for `alphas` |
#' | `manyridge_error_argument` | an argument is absent, unknown, invalid or at odds with another |
#' | `manyridge_error_constant` | a view of a CCA, or a multi-trait fit's `y`, has no variation |
#' | `manyridge_error_cv` | the splits are invalid, or too small for the metric or the rule |
#' | `manyridge_error_device` | there is no GPU, a CUDA library is missing, or a CUDA call failed |
#' | `manyridge_error_kernel` | a kernel is invalid, or cannot give what was asked for |
#' | `manyridge_error_metric` | a `metric` function failed, or did not give a number per target |
#' | `manyridge_error_missing` | a value is missing or infinite where that is not allowed |
#' | `manyridge_error_mixed_targets` | a `metric` that mixes targets cannot be given all of them |
#' | `manyridge_error_names` | names or factor levels are repeated, unknown or do not match |
#' | `manyridge_error_no_data` | the fit did not keep the data that this needs |
#' | `manyridge_error_numeric` | overflow, underflow, ill-conditioning or a LAPACK failure |
#' | `manyridge_error_rank` | the covariates use up every row, or a view has too few components |
#' | `manyridge_error_shape` | an input is empty, or sizes do not agree |
#' | `manyridge_error_size` | the problem is too large for memory or for LAPACK |
#' | `manyridge_error_storage` | stored values cannot be read or written, or have changed |
#' | `manyridge_error_type` | an input is not of a type that can be read |
#' | `manyridge_error_unidentified` | the variances of a mixed model are not identified |
#' | `manyridge_error_unsupported` | a generic or a method has no meaning for this result |
#' | `manyridge_error_version` | the fit is from a newer version, or too old for `update()` |
#' | `manyridge_error_weights` | row weights are negative, not finite or all 0 |
#' | `manyridge_error_worker` | a parallel worker failed or was interrupted |
#'
#' Its warnings have the class `manyridge_warning` and one of these:
#'
#' | class | cause |
#' | --- | --- |
#' | `manyridge_warning_ambiguous` | `covariates = FALSE` was read as one row's covariate |
#' | `manyridge_warning_autocorrelated` | the residuals of [ridge_reml()] are not independent |
#' | `manyridge_warning_constant_in_runs` | no permutation within runs or folds changes a target |
#' | `manyridge_warning_convergence` | a CCA's solver did not converge |
#' | `manyridge_warning_empty_target` | a target has no observed rows, so its results are `NA` |
#' | `manyridge_warning_grid_edge` | the best alpha may lie beyond an end of `alphas` |
#' | `manyridge_warning_incomparable` | `AIC()` or `BIC()` got fits with other rows or covariates |
#' | `manyridge_warning_indefinite` | a kernel has negative eigenvalues |
#' | `manyridge_warning_missing_code` | `y` holds -9 as a missing-value code |
#' | `manyridge_warning_not_converged` | [search_gradient()] or [ridge_reml()] met `max_iter` |
#' | `manyridge_warning_symmetric` | a matrix that looks like a kernel was fitted as features |
#' | `manyridge_warning_repeated_label` | a label of `runs` returns after other rows |
#' | `manyridge_warning_repeated_rows` | repeated rows of `x` straddle the default folds |
#' | `manyridge_warning_sorted_rows` | rows are sorted by class, and the folds are the default |
#' | `manyridge_warning_unscored_target` | no split can score a target, or `metric` gave it none |
#' | `manyridge_warning_variants` | the fit lacks its alleles, or a variant ID has moved |
#' | `manyridge_warning_version` | a saved fit's shares follow an earlier definition |
#' | `manyridge_warning_zero_component` | the penalty leaves a component of a CCA at zero |
#'
#' The message about a slow BLAS has the class `manyridge_message_blas`, that of [align_rows()]
#' about dropped rows `manyridge_message_dropped`, and that about a matrix taken as a precomputed
#' kernel `manyridge_message_kernel`. An interrupted fit signals
#' `manyridge_interrupt`, which is an `interrupt` and not an `error`, so [try()] does not catch it.
#'
#' @keywords internal
#' @useDynLib manyridge, .registration = TRUE
#' @importFrom rlang %||%
#' @importFrom stats AIC BIC coef confint fitted logLik nobs predict residuals sigma update vcov
"_PACKAGE"
