/* The .Call entry points. Each takes a named list of arguments and the settings of its job, and
 * runs `name_body(args)` inside that job. R/native.R is the other side. */
#ifndef MANYRIDGE_ENTRIES_H
#define MANYRIDGE_ENTRIES_H

#include <Rinternals.h>

SEXP run_job(SEXP (*body)(SEXP), SEXP args, SEXP settings);

#define ENTRY_POINTS(X)                                                                            \
  X(choose_inducing)                                                                               \
  X(point_root)                                                                                    \
  X(cca_requirements)                                                                              \
  X(cca_solve)                                                                                     \
  X(cca_encode)                                                                                    \
  X(cca_sd)                                                                                        \
  X(cca_correlations)                                                                              \
  X(cca_loadings)                                                                                  \
  X(cca_dependence)                                                                                \
  X(cca_scale_loss)                                                                                \
  X(cca_score_changes)                                                                             \
  X(read_features)                                                                                 \
  X(write_file)                                                                                    \
  X(weigh_settings)                                                                                \
  X(learn_components)                                                                              \
  X(validate_stack)                                                                                \
  X(weigh_spaces)                                                                                  \
  X(refit_stack)                                                                                   \
  X(read_file)                                                                                     \
  X(checksums)                                                                                     \
  X(file_identities)                                                                               \
  X(scan_targets)                                                                                  \
  X(gram)                                                                                          \
  X(gram_root)                                                                                     \
  X(baseline)                                                                                      \
  X(refit)                                                                                         \
  X(search)                                                                                        \
  X(reml_maximum)                                                                                  \
  X(reml_posterior)                                                                                \
  X(trait_estimate)                                                                                \
  X(trait_errors)                                                                                  \
  X(validate)                                                                                      \
  X(choose_pooled)                                                                                 \
  X(codebook)                                                                                      \
  X(unrotated_grid)                                                                                \
  X(decorrelate)                                                                                   \
  X(square_targets)                                                                                \
  X(repeats)                                                                                       \
  X(pool_steps)                                                                                    \
  X(propose_pooled)                                                                                \
  X(descend)                                                                                       \
  X(predict)                                                                                       \
  X(uncertainty)                                                                                   \
  X(kernel_diagonal)                                                                               \
  X(primal_coefs)                                                                                  \
  X(accuracy)                                                                                      \
  X(compare)                                                                                       \
  X(scale_runs)                                                                                    \
  X(noise_ceiling)                                                                                 \
  X(permutation_counts)                                                                            \
  X(machine)                                                                                       \
  X(column_spreads)                                                                                \
  X(kernel_matrix)                                                                                 \
  X(prepare)                                                                                       \
  X(metrics)                                                                                       \
  X(penalties)

#define DECLARE_BODY(name) SEXP name##_body(SEXP args);
ENTRY_POINTS(DECLARE_BODY)

#endif
