#include "data/design.h"

#include <math.h>

#include "core/tasks.h"
#include "linalg/products.h"

enum { STRIP_COLUMNS = 32, PANEL_COLUMNS = 256 };

double *design_row_factors(const Design *design, Index rows) {
  double *const factors = NEW(double, rows.count);
  for (int i = 0; i < rows.count; i++) factors[i] = design->root_weights[rows.at[i]];
  return factors;
}

double *design_observed_factors(const Design *design, Index rows, Index missing_rows) {
  double *const factors = design_row_factors(design, rows);
  for (int i = 0; i < rows.count && missing_rows.count > 0; i++)
    if (index_find(missing_rows, rows.at[i]) >= 0) factors[i] = 0;
  return factors;
}

double *design_feature_factors(const Design *design, const double *gamma, int lead) {
  double *const factors = NEW(double, lead + design->feature_count);
  int at = 0;
  while (at < lead) factors[at++] = 1;
  for (int space = 0; space < design->spaces; space++)
    for (int j = 0; j < design->features[space].cols; j++) factors[at++] = sqrt(gamma[space]);
  return factors;
}

void design_fill(const Design *design, Index rows, Matrix out) {
  void *const mark = scratch_mark();
  features_fill_spaces(design->features, design->spaces, rows, design_row_factors(design, rows),
                       out);
  scratch_release(mark);
}

typedef struct {
  const Design *design;
  const double *gamma;
  Index left, right;
  bool lower;
  Matrix out;
} Mixture;

static void mix_strip(void *context, int strip) {
  const Mixture *const mixture = context;
  const Index left = mixture->left;
  const int first = strip * STRIP_COLUMNS;
  for (int j = first; j < min_int(mixture->out.cols, first + STRIP_COLUMNS); j++) {
    const int top = mixture->lower ? j : 0;
    double *const out = column(mixture->out, j);
    for (int i = top; i < left.count; i++) out[i] = 0;
    for (int space = 0; space < mixture->design->spaces; space++) {
      const double gamma = mixture->gamma[space];
      if (gamma == 0 || is_thin(mixture->design, space)) continue;
      const double *const gram = column(mixture->design->grams[space], mixture->right.at[j]);
#pragma omp simd
      for (int i = top; i < left.count; i++) out[i] += gamma * gram[left.at[i]];
    }
  }
}

/* Fills the first columns of `workspace` with the thin spaces of positive weight, each times the
 * root of its gamma. It takes whole spaces from `*next` on while they fit, and moves `*next` past
 * them. */
static Matrix thin_panel(const Design *design, const double *gamma, Index rows, int *next,
                         Matrix workspace) {
  void *const mark = scratch_mark();
  const double *const weights = design_row_factors(design, rows);
  double *const factors = NEW(double, rows.count);
  int width = 0;
  for (; *next < design->spaces; ++*next) {
    const Features *const features = &design->thin[*next];
    if (gamma[*next] == 0 || features->cols == 0) continue;
    if (width + features->cols > workspace.cols) break;
    const double root = sqrt(gamma[*next]);
    for (int i = 0; i < rows.count; i++) factors[i] = root * weights[i];
    features_fill(features, rows, 0, factors, matrix_cols(workspace, width, features->cols));
    width += features->cols;
  }
  scratch_release(mark);
  return matrix_cols(workspace, 0, width);
}

static void add_thin_spaces(const Mixture *mixture) {
  const Design *const design = mixture->design;
  int widest = 0;
  for (int s = 0; s < design->spaces; s++) widest = max_int(widest, design->thin[s].cols);
  if (widest == 0) return;
  route_note(ROUTE_THIN_SPACES);
  void *const mark = scratch_mark();
  const Matrix left_workspace = matrix_new(mixture->left.count, widest + PANEL_COLUMNS);
  const Matrix right_workspace =
      matrix_new(mixture->lower ? 0 : mixture->right.count, left_workspace.cols);
  for (int next = 0, next_right = 0; next < design->spaces;) {
    const Matrix left = thin_panel(design, mixture->gamma, mixture->left, &next, left_workspace);
    if (mixture->lower)
      multiply_self(1, left, PLAIN, 1, mixture->out);
    else
      multiply(1, left, PLAIN,
               thin_panel(design, mixture->gamma, mixture->right, &next_right, right_workspace),
               TRANSPOSED, 1, mixture->out);
  }
  scratch_release(mark);
}

void design_mix_grams(const Design *design, const double *gamma, Index left, Index right,
                      bool lower, Matrix out) {
  Mixture mixture = {design, gamma, left, right, lower, out};
  int stored = 0;
  for (int s = 0; s < design->spaces; s++) stored += !is_thin(design, s);
  run_loops(mix_strip, &mixture, piece_count(right.count, STRIP_COLUMNS),
            0.25 * left.count * right.count * stored);
  add_thin_spaces(&mixture);
}

int design_thin_width(const Design *design) {
  int width = 0;
  for (int s = 0; s < design->spaces; s++) width += design->thin[s].cols;
  return width;
}

Matrix design_take(const Design *design, const Features *features, Index rows) {
  const Matrix x = matrix_new(rows.count, features->cols);
  void *const mark = scratch_mark();
  features_fill(features, rows, 0, design_row_factors(design, rows), x);
  scratch_release(mark);
  return x;
}

Matrix design_gram_times(const Design *design, int space, Index rows, Matrix vectors) {
  const Matrix out = matrix_new(rows.count, vectors.cols), gram = design->grams[space];
  void *const mark = scratch_mark();
  if (is_thin(design, space)) {
    const Matrix x = design_take(design, &design->thin[space], index_range(0, design->row_count));
    multiply(1, matrix_take_rows(x, rows), PLAIN, product(x, TRANSPOSED, vectors, PLAIN), PLAIN, 0,
             out);
  } else if (vectors.cols < STRIP_COLUMNS) {
    /* For so few vectors, the rows that are not requested cost less than a copy of the others. */
    matrix_copy(matrix_take_rows(product(gram, PLAIN, vectors, PLAIN), rows), out);
  } else {
    multiply(1, matrix_select_cols(gram, rows), TRANSPOSED, vectors, PLAIN, 0, out);
  }
  scratch_release(mark);
  return out;
}

double design_gram_trace(const Design *design, int space) {
  if (!is_thin(design, space)) return matrix_trace(design->grams[space]);
  void *const mark = scratch_mark();
  const double trace = matrix_squares(design_take(design, &design->thin[space], design->rows));
  scratch_release(mark);
  return trace;
}

bool same_support(const Design *design, const double *gamma, const double *other) {
  for (int s = 0; s < design->spaces; s++)
    if ((gamma[s] > 0) != (other[s] > 0)) return false;
  return true;
}

bool design_of_support(const Design *design, const double *gamma, int rows, Design *out) {
  if (is_primal(design)) return false;
  const Features *const known = get_known_features(design);
  int width = 0, spaces = 0;
  for (int s = 0; s < design->spaces; s++) {
    if (!(gamma[s] > 0)) continue;
    if (known[s].cols == 0) return false;
    width += known[s].cols;
    spaces++;
  }
  if (spaces == 0 || spaces == design->spaces || width >= rows) return false;
  Features *const features = NEW_ZEROED(Features, design->spaces);
  for (int s = 0; s < design->spaces; s++)
    if (gamma[s] > 0) features[s] = known[s];
  *out = *design;
  out->features = features;
  out->feature_count = width;
  out->grams = NULL;
  return true;
}

bool splits_partition(Splits splits, const Design *design, Index rows) {
  void *const mark = scratch_mark();
  bool *const seen = NEW_ZEROED(bool, design->row_count);
  int covered = 0;
  bool partition = true;
  for (int k = 0; k < splits.count && partition; k++) {
    const Index test = splits.at[k].test;
    partition = splits.at[k].complement;
    for (int i = 0; i < test.count && partition; i++, covered++) {
      partition = !seen[test.at[i]];
      seen[test.at[i]] = true;
    }
  }
  scratch_release(mark);
  return partition && covered == rows.count;
}
