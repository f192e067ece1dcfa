template:
  bootstrap: 5

reference:
  - title: Overview
    contents: [manyridge-package]
  - title: Ridge estimators
    contents: [ridge_fit, kernel_ridge_fit, group_ridge_fit, weighted_kernel_ridge_fit,
               stacked_ridge_cv, classifier]
  - title: Mixed models
    contents: [ridge_reml, variance_components, trait_correlations]
  - title: Settings
    contents: [kernels, kernel_matrix, random_effects, searches, custom_metric, multitask,
               ridge_control, blas_info]
  - title: Using a ridge fit
    contents: [manyridge_fit, 'ends_with(".manyridge_fit")', model_score, cv_predict, reliability,
               impute_targets]
  - title: Gaussian-process CCA
    contents: [gp_cca_fit, gp_cca_cv, 'ends_with(".manyridge_cca")', cca_methods,
               feature_importance]
  - title: Nested cross-validation
    contents: [nested_cv, nested_methods]
  - title: Before and after a fit
    contents: [align_rows, impute_mean, bind_features, plink_files,
               scale_runs, add_delays, lagged, noise_ceiling,
               permutation_test, compare_fits, partition_variance]

articles:
  - title: Guides
    navbar: ~
    contents: [manyridge, voxelwise-encoding, decoding, temporal-response, genomic-prediction,
               nonlinear-cca, large-problems]
  - title: Background
    navbar: Background
    contents: [methods, benchmarks, coming-from, internals]
