/* Let v be least squares' weights on trait t for a row's terms, and g the row's spaces' part. The
 * prediction is v'y_t + c'Py, where c = Cov(y, g - v'y_t), and its error has the variance of
 * g - v'y_t less c'Pc. */
#include "ridge/multitrait/errors.h"

#include "ridge/multitrait/maximum.h"

typedef struct {
  const Precision *precision;
  const TraitEstimate *estimate;
  const NewRows *rows;
  const Matrix *covariances; /* per component */
  Matrix duals, variates;    /* stacks */
} ErrorModel;

static void add_column_dots(double factor, Matrix a, Matrix b, double *sums) {
  for (int j = 0; j < a.cols; j++)
    sums[j] += factor * vector_dot(column(a, j), column(b, j), a.rows);
}

/* `kernels` has each component's weighted kernel, as training rows x the panel's rows, and
 * `rotated` the same in coordinates. */
static void fill_panel_errors(const ErrorModel *model, int t, RowPanel panel, const Matrix *kernels,
                              const Matrix *rotated, double *out) {
  const Precision *const precision = model->precision;
  const Traits *const traits = precision->traits;
  const int count = traits->count, length = precision->length;
  const Matrix basis = form_trait_basis(traits, t),
               parameters = model->estimate->parameter_covariance;
  const Matrix terms = product(traits->terms[t].whiten, TRANSPOSED,
                               new_rows_terms(model->rows, traits->training.row_set, panel), PLAIN);
  const Matrix stack = matrix_zeros(length * count, panel.count);
  /* Per parameter, the derivative of each prediction. */
  const Matrix slopes = matrix_zeros(parameters.rows, panel.count);
  for (int j = 0; j < panel.count; j++) out[j] = 0;
  for (int s = 0, k = 0; s <= traits->spaces; s++) {
    const double variance = AT(model->covariances[s], t, t);
    const Matrix spread =
        s < traits->spaces ? product(traits->kernels[s], PLAIN, basis, PLAIN) : basis;
    const Matrix inner = product(basis, TRANSPOSED, spread, PLAIN);
    add_column_dots(variance, terms, product(inner, PLAIN, terms, PLAIN), out);
    add_column_dots(-2 * variance, terms, product(basis, TRANSPOSED, kernels[s], PLAIN), out);
    for (int j = 0; j < panel.count && s < traits->spaces; j++)
      out[j] += variance * traits->gammas[s] * AT(model->rows->diagonals, panel.first + j, s);
    const Matrix cross = matrix_clone(rotated[s]);
    multiply(-1, rotate_rows(precision, PLAIN, spread), PLAIN, terms, PLAIN, 1, cross);
    for (int a = 0; a < count; a++)
      matrix_add(AT(model->covariances[s], a, t), cross, matrix_rows(stack, a * length, length));
    const Matrix dots =
        product(view_stack_column(precision, model->duals, 0), TRANSPOSED, cross, PLAIN);
    for (int b = 0; b < count && slopes.rows > 0; b++)
      for (int a = b; a < count; a++, k++)
        if (a == t || b == t)
          matrix_copy(matrix_rows(dots, a + b - t, 1), matrix_rows(slopes, k, 1));
  }
  const Matrix solved = matrix_clone(stack);
  precision->method->apply(precision, solved);
  add_column_dots(-1, stack, solved, out);
  if (slopes.rows > 0) {
    multiply(-1, model->variates, TRANSPOSED, solved, PLAIN, 1, slopes);
    add_column_dots(2, slopes, product(parameters, PLAIN, slopes, PLAIN), out);
  }
  for (int j = 0; j < panel.count; j++) out[j] = fmax(out[j], 0) * pow(traits->scales[t], 2);
}

void compute_trait_errors(Precision *precision, const TraitEstimate *estimate, const NewRows *rows,
                          Index requested, Matrix out) {
  const Traits *const traits = precision->traits;
  const int components = traits->spaces + 1;
  Matrix *const covariances = NEW(Matrix, components), *const kernels = NEW(Matrix, components);
  Matrix *const rotated = NEW(Matrix, components);
  for (int s = 0; s < components; s++) covariances[s] = form_covariance(estimate->covariances, s);
  ErrorModel model = {precision, estimate, rows, covariances,
                      .duals = matrix_new(precision->length * traits->count, 1)};
  if (!isfinite(evaluate_covariances(precision, estimate->covariances, model.duals)))
    fail(FAILURE_NUMERIC, 1);
  if (estimate->parameter_covariance.rows > 0)
    model.variates = form_working_variates(precision, model.duals);
  const int size = new_rows_panel_size(rows, traits->rows * (traits->count + components));
  for (int first = 0; first < rows->count; first += size) {
    void *const panel_mark = scratch_mark();
    const RowPanel panel = new_rows_panel(rows, first, size);
    for (int s = 0; s < components; s++) {
      /* A new row shares no residual with the training rows, so the last kernel is 0. */
      double *const gamma = NEW_ZEROED(double, components);
      gamma[s] = s < traits->spaces ? traits->gammas[s] : 0;
      kernels[s] = new_rows_kernel(rows, &traits->training, gamma, panel);
      rotated[s] = gamma[s] > 0 ? rotate_rows(precision, PLAIN, kernels[s])
                                : matrix_zeros(precision->length, panel.count);
    }
    for (int j = 0; j < requested.count; j++) {
      void *const mark = scratch_mark();
      fill_panel_errors(&model, requested.at[j], panel, kernels, rotated, column(out, j) + first);
      scratch_release(mark);
    }
    scratch_release(panel_mark);
  }
}
