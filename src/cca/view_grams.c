#include "cca/view_grams.h"

#include "cca/pencil.h"
#include "linalg/eigen.h"
#include "linalg/inverse_root.h"
#include "linalg/sparse_columns.h"

/* Outside these multiples of K's rounding error, K + P loses P or K to rounding. */
static const double MIN_PENALTY = 1e6, MAX_PENALTY = 1e18;
enum { SPARE_PROBES = 3 };

/* The rank of a centred K as far as `max_rank`, from its action on a few arbitrary directions. */
static int probe_rank(Matrix gram, double noise, int max_rank) {
  const Matrix probes = matrix_new(gram.rows, max_rank + SPARE_PROBES);
  double *const values = NEW(double, probes.cols);
  fill_arbitrary(probes);
  matrix_centre_cols(probes);
  eigen_values(product(probes, TRANSPOSED, product(gram, PLAIN, probes, PLAIN), PLAIN), values);
  int rank = 0;
  while (rank < max_rank && values[probes.cols - 1 - rank] > noise * probes.cols) rank++;
  return rank;
}

static void fill_gram(void *context, int view) {
  const ViewGrams *const grams = context;
  const CcaProblem *const problem = grams->problem;
  const Sample *const sample = &problem->sample;
  const Matrix gram = grams->matrices[view];
  kernel_gram(&problem->view[view].basis.kernel, sample->rows, gram);
  if (!is_plain(sample)) matrix_scale_symmetric(gram, sample->regressions[view].roots);
  grams->noise[view] = eigenvalue_noise(gram);
  if (is_plain(sample))
    matrix_centre_symmetric(gram, column(grams->means, view));
  else
    project_out_symmetric(sample->regressions[view].terms, gram);
  grams->answer->ranks[view] = probe_rank(gram, grams->noise[view], problem->components);
}

ViewGrams new_view_grams(const CcaProblem *problem, CcaAnswer *answer) {
  const int views = problem->views, rows = problem->sample.rows.count;
  ViewGrams grams = {problem, answer, NEW(Matrix, views), matrix_zeros(rows, views),
                     NEW(double, views)};
  for (int view = 0; view < views; view++) grams.matrices[view] = matrix_new(rows, rows);
  for_each_view(views, views * rows, fill_gram, &grams);
  return grams;
}

bool are_well_conditioned(const ViewGrams *grams) {
  for (int view = 0; view < grams->problem->views; view++)
    for (int setting = 0; setting < grams->problem->alphas.cols; setting++) {
      const double noise = grams->noise[view], penalty = penalty_of(grams->problem, view, setting);
      if (noise > 0 && (penalty < MIN_PENALTY * noise || penalty > MAX_PENALTY * noise))
        return false;
    }
  return true;
}

void fill_dual_encoder(const ViewGrams *grams, int view, int first, Matrix coef) {
  const Sample *const sample = &grams->problem->sample;
  const Encoder *const encoder = &grams->answer->encoders[view];
  if (is_plain(sample)) {
    matrix_centre_cols(coef);
  } else {
    project_out(sample->regressions[view].terms, coef);
    matrix_scale_rows(coef, sample->regressions[view].roots);
  }
  multiply(1, coef, TRANSPOSED, matrix_cols(grams->means, view, 1), PLAIN, 0,
           matrix_view(encoder->offsets + first, coef.cols, 1));
  for (int row = 0, point = 0; row < sample->rows.count; row++)
    if (has_view(sample, row, view))
      matrix_copy(matrix_rows(coef, row, 1),
                  matrix_block(encoder->coef, point++, first, 1, coef.cols));
  grams->answer->indefinite[view] = false;
}
