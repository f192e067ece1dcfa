/* The choices among the ways to solve at known penalties, in the unit of units.h. */
#ifndef MANYRIDGE_SOLVER_COST_H
#define MANYRIDGE_SOLVER_COST_H

#include "cost/units.h"
#include "data/training.h"

typedef enum { BY_CHOLESKY, BY_SPECTRUM, BY_ITERATION } SolverKind;

/* How many right-hand sides (`columns`) share a candidate, and how many distinct alphas they
 * have. */
typedef struct {
  int columns, alphas;
  bool decomposed; /* its spectrum is already at hand */
} Cluster;

double solver_work(const Training *training, Cluster cluster, SolverKind kind);
/* The cheaper of BY_CHOLESKY and BY_SPECTRUM. */
SolverKind direct_solver(const Training *training, Cluster cluster);
double direct_work(const Training *training, Cluster cluster);
/* Taking `columns` right-hand sides of a dual problem to this primal one, and back. */
double support_setup_work(const Training *primal, int columns);
double iteration_setup_work(const Training *training);
/* `saving` is the work that iterating would save over direct solves. */
bool choose_iteration(double saving);
/* For some `columns` of a dual problem whose direct solves take the work `in_primal` or `in_dual`.
 */
bool choose_few_columns(const Training *dual, int columns, int all_columns, double in_primal,
                        double in_dual);
/* The iterations after which a factor of its own would have been cheaper for a column. */
int iteration_limit(const Training *training);

/* For the final fit: is it cheaper to leave `missing_rows` rows out of a spectrum that `sharers`
 * incomplete targets pay for, than to factor the pattern's own matrix for its `targets`? */
bool choose_shared_refit(const RowSet *row_set, int missing_rows, int targets, int sharers,
                         bool decomposed);

/* The same question for held-out predictions, where `patterns` share each split's spectrum. */
bool choose_shared_validation(const RowSet *row_set, int missing_rows, double targets,
                              int patterns);

/* For the likelihood step in `order` directions, whose spaces' factors have `rank` rows in all: are
 * products of those rows at every noise level cheaper than the spaces' entries? */
bool choose_factored_step(double spaces, double rank, double order, int levels);
/* The same for one pair of matrices, of `left` and `right` rows. */
bool overlap_by_rows_pays(double left, double right, double order, int levels);

/* The square matrices whose products with a vector cost what the system's does. */
double system_parts(const Training *training);

/* Forming one system and its Cholesky factor. */
double factor_work(const Training *training);

/* Should a stack hold each split's spectra of all spaces? `order` is the largest of theirs, and
 * `primal_width` the summed width of those in the primal. */
bool choose_held_spectra(const RowSet *row_set, int targets, double order, double primal_width);

#endif
