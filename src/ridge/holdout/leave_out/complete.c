#include "ridge/holdout/leave_out/complete.h"

#include "core/routes.h"
#include "cost/ridge/scoring_cost.h"
#include "linalg/qr.h"
#include "ridge/holdout/leave_out/operator.h"

/* The value of a direction that no feature has, as a fraction of the least alpha: too small to
 * change any shrinkage. */
static const double EMPTY_FRACTION = 1e-20;

/* R is least at the least alpha, so only that one is tried. */
static bool is_ill_conditioned(const Scoring *scoring, const Spectrum *spectrum, Splits splits) {
  const Index rows = scoring->row_set->rows;
  const Filter filter = filter_new(spectrum, (Alphas){scoring->grid.at, 1}, RESIDUAL, 0);
  bool is_well_conditioned = true;
  int most = 0;
  for (int k = 0; is_well_conditioned && k < splits.count; k++) {
    void *const mark = scratch_mark();
    const LeaveOut layout = leave_out_new(scoring->row_set, splits_slice(splits, k, 1), 0);
    const LeaveOut op = leave_out_allocate(&layout, 1, false, NULL);
    filter_blocks(&filter, spectrum_train_rows(spectrum, op.positions), op.chunks->solvers);
    leave_out_factor(&op, op.chunks, first_split(op.chunks), 0,
                     spectrum_noise(spectrum, scoring->grid.at[0]));
    is_well_conditioned = !leave_out_is_singular(&op);
    most = max_int(most, op.widest);
    scratch_release(mark);
  }
  /* A target's missing rows are left out as well, and may use up the rows that the features leave
   * over. */
  for (int t = 0; is_well_conditioned && t < scoring->incomplete.count; t++)
    is_well_conditioned = most + targets_missing_rows(scoring->y, scoring->incomplete.at[t]).count <
                          rows.count - spectrum->rank;
  return !is_well_conditioned;
}

/* The cross-product of more columns than rows may keep values that are only rounding. Those beyond
 * the number of rows must be, and they are the least. */
static void drop_surplus(Spectrum *spectrum) {
  const int surplus = max_int(spectrum->rank - spectrum->vectors.cols, 0);
  spectrum->rank -= surplus;
  spectrum->finite -= surplus;
  spectrum->values += surplus;
  spectrum->vectors = matrix_rows(spectrum->vectors, surplus, spectrum->rank);
}

/* Directions of large value are the accurate ones, so they go first and the rest give way. */
static void complete(Spectrum *spectrum, double least_alpha) {
  drop_surplus(spectrum);
  const int n = spectrum->vectors.cols, given = spectrum->rank, added = n - given;
  double *const values = NEW(double, n);
  for (int i = 0; i < n; i++)
    values[i] = i < added ? fmin(EMPTY_FRACTION * least_alpha, spectrum->values[0])
                          : spectrum->values[i - added];
  const Matrix vectors = matrix_new(n, n);
  void *const mark = scratch_mark();
  const Matrix basis = matrix_zeros(n, n);
  int *const reversed = NEW(int, n);
  for (int i = 0; i < n; i++) reversed[i] = n - 1 - i;
  matrix_transpose(matrix_take_rows(spectrum->vectors, (Index){reversed + added, given}),
                   matrix_cols(basis, 0, given));
  complete_basis(basis, given);
  matrix_transpose(matrix_take_cols(basis, (Index){reversed, n}), vectors);
  scratch_release(mark);
  spectrum->source = FROM_FEATURES;
  spectrum->rank = n;
  spectrum->finite += added;
  spectrum->empty += added;
  spectrum->complete = true;
  spectrum->values = values;
  spectrum->vectors = vectors;
  spectrum->loadings = (Matrix){0};
}

Spectrum spectrum_for_leaving_out(const Scoring *scoring, const Spectrum *whole, Splits splits) {
  Spectrum spectrum = *whole;
  const Completion completion = choose_completion(scoring->row_set->rows.count, whole->rank);
  if (whole->complete || whole->rank == 0 || completion == COMPLETE_NEVER) return spectrum;
  spectrum_add_vectors(&spectrum);
  if (completion == COMPLETE_ALWAYS || is_ill_conditioned(scoring, &spectrum, splits)) {
    complete(&spectrum, scoring->grid.at[0]);
    route_note(ROUTE_COMPLETION);
  }
  return spectrum;
}
