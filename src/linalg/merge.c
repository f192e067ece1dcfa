#include "linalg/merge.h"

/* R's header gives dlaed2 one argument too few, so that declaration is moved out of the way. */
#define dlaed2_ dlaed2_in_r_header
#include "linalg/fortran.h"
#undef dlaed2_
#include "linalg/products.h"

void F77_NAME(dlaed2)(int *k, const int *n, const int *n1, double *d, double *q, const int *ldq,
                      int *indxq, double *rho, double *z, double *dlamda, double *w, double *q2,
                      int *indx, int *indxc, int *indxp, int *coltyp, int *info);

/* dlaed2 sets aside the eigenpairs that the link leaves as they are, and packs the other vectors:
 * first those that are zero below the cut, then the full ones, then those that are zero above. */
typedef struct {
  int count;               /* the eigenpairs that change */
  double link;             /* rescaled for `weights` */
  double *poles, *weights; /* the terms of the secular equation */
  int *order;              /* for each packed vector, its index among the poles, from 1 */
  Matrix upper, lower;     /* the packed vectors' rows above and below the cut */
} Deflated;

static Deflated deflate(int cut, double link, double *values, Matrix vectors) {
  const int n = vectors.rows;
  Deflated out = {
      .link = link, .poles = NEW(double, n), .weights = NEW(double, n), .order = NEW(int, n)};
  double *const edge = NEW(double, n), *const packed = matrix_new(n, n).data;
  int *const ranks = NEW(int, n), *const kinds = NEW(int, n), info = 0;
  for (int j = 0; j < n; j++) {
    edge[j] = AT(vectors, j < cut ? cut - 1 : cut, j);
    ranks[j] = 1 + (j < cut ? j : j - cut);
  }
  METERED(0, F77_CALL(dlaed2)(&out.count, &n, &cut, values, vectors.data, &vectors.stride, ranks,
                              &out.link, edge, out.poles, out.weights, packed, NEW(int, n),
                              out.order, NEW(int, n), kinds, &info));
  if (info != 0) fail(FAILURE_NUMERIC, info);
  if (out.count == 0) return out;
  out.upper = matrix_view(packed, cut, kinds[0] + kinds[1]);
  out.lower = matrix_view(column(out.upper, out.upper.cols), n - cut, kinds[1] + kinds[2]);
  return out;
}

/* Writes the eigenpairs that change into the first `count` slots. */
static void update(const Deflated *d, double *values, Matrix vectors) {
  const int count = d->count, first = 1;
  int info = 0;
  const Matrix changed = matrix_cols(vectors, 0, count), mixing = matrix_new(count, count);
  METERED(0, F77_CALL(dlaed9)(&count, &first, &count, &count, values, changed.data, &changed.stride,
                              &d->link, d->poles, d->weights, mixing.data, &mixing.stride, &info));
  if (info != 0) fail(FAILURE_NUMERIC, info);
  for (int j = 0; j < count; j++) {
    /* `changed` is free until the products fill it. */
    for (int i = 0; i < count; i++) AT(changed, i, 0) = AT(mixing, d->order[i] - 1, j);
    for (int i = 0; i < count; i++) AT(mixing, i, j) = AT(changed, i, 0);
  }
  multiply(1, d->upper, PLAIN, matrix_rows(mixing, 0, d->upper.cols), PLAIN, 0,
           matrix_rows(changed, 0, d->upper.rows));
  multiply(1, d->lower, PLAIN, matrix_rows(mixing, count - d->lower.cols, d->lower.cols), PLAIN, 0,
           matrix_rows(changed, d->upper.rows, d->lower.rows));
}

/* By selection, which moves each vector at most once. */
static void sort_pairs(double *values, Matrix vectors) {
  const int n = vectors.rows, step = 1;
  for (int j = 0; j < n; j++) {
    int least = j;
    for (int i = j + 1; i < n; i++)
      if (values[i] < values[least]) least = i;
    if (least == j) continue;
    const double value = values[j];
    values[j] = values[least];
    values[least] = value;
    METERED(0, F77_CALL(dswap)(&n, column(vectors, j), &step, column(vectors, least), &step));
  }
}

void merge_spectra(int cut, double link, double *values, Matrix vectors) {
  void *const mark = scratch_mark();
  const Deflated deflated = deflate(cut, link, values, vectors);
  if (deflated.count > 0) update(&deflated, values, vectors);
  sort_pairs(values, vectors);
  scratch_release(mark);
}
