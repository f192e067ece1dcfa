/* Exact fits at every setting, from one decomposition.
 *
 * Stack the M views' scores in y, and let C be block diagonal with each view's K / P at the first
 * setting. Another setting has t times that penalty. The pencil's M D - G is A'A, where the rows of
 * A are contrasts between the views of one row. By Woodbury's identity the pencil becomes
 *
 *   C (y - A' (A C A' + t I)^-1 A C y) / t = y / (M - lambda).
 *
 * One tridiagonal form of A C A' gives that inverse for every t. The operator's eigenvalues fall
 * off quickly even where lambda crowds under M, so Lanczos iteration takes few steps. */
#include <math.h>

#include "cca/forms.h"
#include "cca/pencil.h"
#include "core/budget.h"
#include "core/routes.h"
#include "linalg/cholesky.h"
#include "linalg/eigen.h"
#include "linalg/lanczos.h"

enum { USUAL_STEPS = 20 };

typedef struct {
  const CcaProblem *problem;
  const ViewGrams *grams;  /* scaled to be the blocks of C */
  Index rows;              /* per contrast: the row whose views it compares */
  Matrix contrasts;        /* contrasts by views: the entries of A */
  Matrix factor;           /* for one setting, the Cholesky factor of A C A' + I */
  TridiagonalForm reduced; /* for several, that of A C A' */
} Contrasts;

static int contrast_count(const CcaProblem *problem) {
  int count = 0;
  for (int row = 0; row < problem->sample.rows.count; row++)
    count += views_present(&problem->sample, problem->views, row) - 1;
  return count;
}

CcaRequirements contrast_form_requirements(const CcaProblem *problem) {
  const double rows = problem->sample.rows.count, order = (problem->views - 1) * rows;
  return (CcaRequirements){problem->views * rows * rows + order * order,
                           problem->alphas.cols == 1 ? cholesky_work(order) : eigen_work(order)};
}

/* Helmert's contrasts: each view of a row against the mean of those before it. */
static void fill_contrasts(Contrasts *form) {
  const Sample *const sample = &form->problem->sample;
  const int views = form->problem->views, count = contrast_count(form->problem);
  int *const rows = NEW(int, count), at = 0;
  form->rows = (Index){rows, count};
  form->contrasts = matrix_zeros(count, views);
  for (int row = 0; row < sample->rows.count; row++) {
    const double squares = row_coupling(sample, views, row) * views_present(sample, views, row);
    for (int view = 0, before = 0; view < views; view++) {
      if (!has_view(sample, row, view)) continue;
      if (before > 0) {
        const double unit = sqrt(squares / (before * (before + 1.0)));
        for (int other = 0; other < view; other++)
          AT(form->contrasts, at, other) = has_view(sample, row, other) ? unit : 0;
        AT(form->contrasts, at, view) = -before * unit;
        rows[at++] = row;
      }
      before++;
    }
  }
}

/* The factor from a view's K to its block of C. A view of rank 0 holds only rounding error. */
static double get_view_scale(const ViewGrams *grams, int view) {
  return grams->answer->ranks[view] > 0 ? 1 / penalty_of(grams->problem, view, 0) : 0;
}

/* The lower triangle of A C A', as a new matrix. */
static Matrix contrast_gram(const Contrasts *form) {
  const Index rows = form->rows;
  const Matrix sum = matrix_zeros(rows.count, rows.count);
  for (int view = 0; view < form->problem->views; view++) {
    const double *const entries = column(form->contrasts, view);
    for (int j = 0; j < rows.count; j++) {
      if (entries[j] == 0) continue;
      const double *const from = column(form->grams->matrices[view], rows.at[j]),
                          entry = entries[j];
      double *const to = column(sum, j);
#pragma omp simd
      for (int i = j; i < rows.count; i++) to[i] += entry * entries[i] * from[rows.at[i]];
    }
  }
  return sum;
}

static Matrix rows_of_view(const Contrasts *form, int view, Matrix stacked) {
  const int rows = form->problem->sample.rows.count;
  return matrix_rows(stacked, view * rows, rows);
}

/* out = C in */
static void apply_grams(const Contrasts *form, Matrix in, Matrix out) {
  for (int view = 0; view < form->problem->views; view++)
    multiply(1, form->grams->matrices[view], PLAIN, rows_of_view(form, view, in), PLAIN, 0,
             rows_of_view(form, view, out));
}

/* Adds A stacked to `compared`, or takes A' compared from `stacked`. */
static void apply_contrasts(const Contrasts *form, Op op, Matrix stacked, Matrix compared) {
  const Index rows = form->rows;
  for (int view = 0; view < form->problem->views; view++)
    for (int j = 0; j < stacked.cols; j++) {
      const double *const entries = column(form->contrasts, view);
      double *const scores = column(rows_of_view(form, view, stacked), j);
      double *const differences = column(compared, j);
      if (op == PLAIN)
        for (int i = 0; i < rows.count; i++) differences[i] += entries[i] * scores[rows.at[i]];
      else
        for (int i = 0; i < rows.count; i++) scores[rows.at[i]] -= entries[i] * differences[i];
    }
}

/* The operator of each of the `settings`. `in` becomes the b for which out = C b. */
static void apply_settings(void *context, Index settings, Matrix in, Matrix out) {
  const Contrasts *const form = context;
  const CcaProblem *const problem = form->problem;
  void *const mark = scratch_mark();
  double *const ratios = NEW(double, in.cols);
  for (int j = 0; j < in.cols; j++)
    ratios[j] =
        penalty_of(problem, 0, settings.at[j / problem->components]) / penalty_of(problem, 0, 0);
  const Matrix compared = matrix_zeros(form->rows.count, in.cols);
  apply_grams(form, in, out);
  apply_contrasts(form, PLAIN, out, compared);
  if (form->factor.data)
    cholesky_solve(form->factor, compared);
  else
    tridiagonal_form_solve(form->reduced, ratios, compared);
  apply_contrasts(form, TRANSPOSED, in, compared);
  for (int j = 0; j < in.cols; j++) vector_scale(column(in, j), in.rows, 1 / ratios[j]);
  apply_grams(form, in, out);
  scratch_release(mark);
}

/* One more application of the operator turns eigenvectors into coefficients. */
static void fill_encoders(Contrasts *form, Index settings, Matrix vectors) {
  const CcaProblem *const problem = form->problem;
  const int first = settings.at[0] * problem->components;
  const Matrix scores = matrix_new(vectors.rows, vectors.cols);
  apply_settings(form, settings, vectors, scores);
  for (int j = 0; j < vectors.cols; j++) {
    const double length = sqrt(matrix_squares(matrix_cols(scores, j, 1)));
    vector_scale(column(vectors, j), vectors.rows, length > 0 ? 1 / length : 0);
  }
  for (int view = 0; view < problem->views; view++) {
    const Matrix own = rows_of_view(form, view, vectors);
    matrix_scale(own, get_view_scale(form->grams, view));
    fill_dual_encoder(form->grams, view, first, own);
  }
}

/* Solves for some consecutive settings. */
static bool solve_batch(Contrasts *form, Index settings, CcaAnswer *answer) {
  const CcaProblem *const problem = form->problem;
  const int views = problem->views, count = problem->components;
  void *const mark = scratch_mark();
  const Matrix vectors = matrix_new(views * problem->sample.rows.count, count * settings.count);
  const Matrix values = matrix_cols(answer->values, settings.at[0], settings.count);
  for (int i = 0; i < settings.count; i++) fill_arbitrary(matrix_cols(vectors, i * count, count));
  const Family family = {apply_settings, form, 1.0 / views};
  const bool converged = solve_lanczos(family, settings, values, vectors);
  if (converged) {
    fill_encoders(form, settings, vectors);
    for (int i = 0; i < settings.count; i++)
      for (int j = 0; j < count; j++)
        AT(values, j, i) = AT(values, j, i) > 0 ? views - 1 / AT(values, j, i) : -INFINITY;
  }
  scratch_release(mark);
  return converged;
}

bool solve_on_contrasts(ViewGrams *grams, CcaAnswer *answer) {
  const CcaProblem *const problem = grams->problem;
  Contrasts form = {.problem = problem, .grams = grams};
  for (int view = 0; view < problem->views; view++)
    matrix_scale(grams->matrices[view], get_view_scale(grams, view));
  const Index settings = index_range(0, problem->alphas.cols);
  const double order = (double)problem->views * problem->sample.rows.count;
  fill_contrasts(&form);
  const Matrix gram = contrast_gram(&form);
  if (settings.count > 1) {
    form.reduced = tridiagonal_form(gram);
  } else {
    matrix_add_diagonal(gram, 1);
    if (!cholesky(gram)) return false;
    form.factor = gram;
  }
  progress_stage(0.4, 2.0 * USUAL_STEPS * order * order * problem->components * settings.count);
  const int batch_size =
      budget_fit(BUDGET_SWEEP, lanczos_doubles(order, problem->components), settings.count);
  for (int first = 0; first < settings.count; first += batch_size)
    if (!solve_batch(&form, index_slice(settings, first, batch_size), answer)) {
      progress_stage(-0.4, INFINITY);
      return false;
    }
  answer->converged = true;
  route_note(ROUTE_CCA_CONTRASTS);
  return true;
}
