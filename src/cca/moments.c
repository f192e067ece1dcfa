#include "cca/moments.h"

#include <math.h>

#include "cca/row_space.h"
#include "cost/units.h"
#include "linalg/products.h"

typedef struct {
  const CcaProblem *problem;
  Moments moments;
  Pool **pools;        /* per view, for its root */
  SummedSpace *summed; /* per view */
  Matrix *on_terms; /* per view, unless the sample is plain: its weighted summed columns, times Q */
} Accumulator;

static void find_root(void *context, int view) {
  const Accumulator *const accumulator = context;
  const View *const own = &accumulator->problem->view[view];
  Inducing *const features = &accumulator->moments.features[view];
  const Index points = own->basis.points;
  features->basis = get_evaluated_basis(own);
  /* A view that no training row has gets no features. */
  if (own->basis.primal || points.count == 0) return;
  const Matrix gram = own->uneven ? (Matrix){0} : matrix_new(points.count, points.count);
  if (!own->uneven) kernel_gram(&own->basis.kernel, points, gram);
  Pool *const outer = scratch_enter(accumulator->pools[view]);
  if (own->uneven) {
    const RowSpace space = row_space(&own->basis, true);
    features->points.root = space.directions;
    accumulator->moments.point_coefs[view] = space.coef;
  } else {
    features->points = point_root(gram, true);
  }
  scratch_enter(outer);
  /* The intercept is among the terms, so their residuals need no shift. */
  if (!is_plain(&accumulator->problem->sample)) features->points.means = NULL;
}

/* A pass of its own, so that the terms are out before any product is taken, and cause no
 * cancellation in the cross-products. */
static Matrix regress_on_terms(const Sample *sample, int view, const SummedSpace *summed) {
  const Matrix weighted = matrix_clone(sample->regressions[view].terms);
  matrix_scale_rows(weighted, sample->regressions[view].roots);
  const Matrix products = basis_transposed_times(&summed->inducing->basis, sample->rows, weighted);
  return summed->is_early ? product(summed->inducing->points.root, TRANSPOSED, products, PLAIN)
                          : products;
}

/* Scales the rows that lack a view by the root of their row_coupling(). That is meant for products
 * between views alone, so what it will add within each view is taken off `sums` now. */
static void couple_rows(const Accumulator *accumulator, int first, Matrix block, Matrix sums) {
  const CcaProblem *const problem = accumulator->problem;
  int *const partial = NEW(int, block.rows), count = 0;
  double *const roots = NEW(double, block.rows), *const excess = NEW(double, block.rows);
  for (int i = 0; i < block.rows; i++) {
    const double coupling = row_coupling(&problem->sample, problem->views, first + i);
    roots[i] = sqrt(coupling);
    if (coupling == 1) continue;
    excess[count] = sqrt(coupling - 1);
    partial[count++] = i;
  }
  if (count == 0) return;
  const Matrix extra = matrix_take_rows(block, (Index){partial, count});
  matrix_scale_rows(extra, excess);
  for (const SummedSpace *s = accumulator->summed; s < accumulator->summed + problem->views; s++)
    multiply_self(-1, matrix_cols(extra, s->first, s->count), TRANSPOSED, 1,
                  matrix_block(sums, s->first, s->first, s->count, s->count));
  matrix_scale_rows(block, roots);
}

/* The `adjust` of CrossRequest, for a sample that is not plain. */
static void adjust_block(const void *context, int first, Matrix block, Matrix sums) {
  const Accumulator *const accumulator = context;
  for (int view = 0; view < accumulator->problem->views; view++) {
    const Regression *const regression = &accumulator->problem->sample.regressions[view];
    const Matrix own =
        matrix_cols(block, accumulator->summed[view].first, accumulator->summed[view].count);
    matrix_scale_rows(own, regression->roots + first);
    multiply(-1, matrix_rows(regression->terms, first, block.rows), PLAIN,
             accumulator->on_terms[view], TRANSPOSED, 1, own);
  }
  /* The residuals have no mean to find. */
  matrix_fill(matrix_cols(block, block.cols - 1, 1), 0);
  couple_rows(accumulator, first, block, sums);
}

/* Lays out the views' summed columns and features, and returns the work of summing one row. */
static double lay_out_views(const Accumulator *accumulator, int *start) {
  const CcaProblem *const problem = accumulator->problem;
  const int rows = problem->sample.rows.count;
  double work = 0;
  int width = 0;
  for (int view = 0; view < problem->views; view++) {
    double penalty = INFINITY;
    for (int setting = 0; setting < problem->alphas.cols; setting++)
      penalty = fmin(penalty, penalty_of(problem, view, setting));
    const Inducing *const features = &accumulator->moments.features[view];
    /* The penalty grows with the weights, as the sums do. This is it for weights of 1. */
    const SummedSpace summed = accumulator->summed[view] =
        new_summed_space(features, rows, penalty * (rows - 1) / problem->sample.freedom, width);
    start[view + 1] = start[view] + (summed.is_late ? features->points.root.cols : summed.count);
    width += summed.count;
    work += basis_row_work(&features->basis, summed.is_early ? summed.count : 0);
  }
  return work + (double)width * width;
}

Moments compute_moments(const CcaProblem *problem) {
  const int views = problem->views;
  const Sample *const sample = &problem->sample;
  int *const start = NEW_ZEROED(int, views + 1);
  Accumulator accumulator = {problem,
                             {.pencil = {.views = views, .start = start},
                              .features = NEW_ZEROED(Inducing, views),
                              .point_coefs = NEW_ZEROED(Matrix, views)},
                             NEW(Pool *, views),
                             NEW(SummedSpace, views),
                             NEW(Matrix, views)};
  double root_work = 0;
  for (int view = 0; view < views; view++) {
    const KernelBasis *const basis = &problem->view[view].basis;
    accumulator.pools[view] = pool_new();
    root_work += basis->primal ? 0 : eigen_work(basis_size(basis));
  }
  progress_stage(0.2, root_work);
  run_tasks(find_root, &accumulator, views, task_workers() <= views ? root_work : 0);

  progress_stage(0.6, lay_out_views(&accumulator, start) * sample->rows.count);
  Moments *const moments = &accumulator.moments;
  const Matrix cross = moments->pencil.cross = matrix_new(start[views], start[views]);
  moments->means = matrix_new(cross.rows, 1);
  void *const mark = scratch_mark();
  for (int view = 0; view < views && !is_plain(sample); view++)
    accumulator.on_terms[view] = regress_on_terms(sample, view, &accumulator.summed[view]);
  sum_cross_products((CrossRequest){accumulator.summed, views, start, sample->rows, NULL,
                                    is_plain(sample) ? NULL : adjust_block, &accumulator},
                     cross, moments->means);
  scratch_release(mark);
  matrix_scale(moments->means, 1.0 / sample->rows.count);
  multiply_self(-sample->rows.count, moments->means, PLAIN, 1, cross);
  matrix_mirror(cross);
  for (int view = 0; view < views; view++)
    add_feature_shifts(&moments->features[view], view_rows(&moments->pencil, view, moments->means));
  return *moments;
}
