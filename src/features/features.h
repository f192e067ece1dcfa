/* The one reader of features. The engine sees a space as rows x cols values, each
 * (value - centre) * factor, and asks for them a panel at a time or for products with them
 * (feature_products.h). Only its Form knows how they are stored, or whether they are at all. */
#ifndef MANYRIDGE_FEATURES_H
#define MANYRIDGE_FEATURES_H

#include "array/table.h"
#include "linalg/products.h"

typedef struct Form Form;

typedef struct {
  int rows, cols;
  const double *centre, *factor; /* one of each per column, or both NULL for the values as given */
  const Form *form;
  Table table;       /* has no data unless the features are a plain matrix */
  const void *parts; /* what any other form makes them from */
} Features;

/* Only `fill` is required. The others are shortcuts to what is otherwise worked out from filled
 * panels: each may be NULL, or may decline by returning false with `out` unchanged. X stands for
 * the features, and `row_factors` is NULL or has a value for each of `rows`. */
struct Form {
  /* As features_fill(). */
  void (*fill)(const Features *x, Index rows, int first_col, const double *row_factors, Matrix out);
  /* As features_spreads(). */
  bool (*spreads)(const Features *x, const double *weights, Spread *out);
  /* out += op(X[rows, first_col + ...]) b */
  bool (*multiply)(const Features *x, Index rows, int first_col, Op op, Matrix b, Matrix out);
  /* The lower triangle of out = X'X over `rows`, each times its factor, where X is `count` spaces
   * of this form side by side. */
  bool (*cross)(const Features *spaces, int count, Index rows, const double *row_factors,
                Matrix out);
  /* out = left[left_rows, ] right[right_rows, ]', for two of this form with the same centres and
   * factors. If they are `symmetric`, the lower triangle is enough. */
  bool (*inner)(const Features *left, Index left_rows, const Features *right, Index right_rows,
                bool symmetric, Matrix out);
  /* out = the sum of squares of each of `rows` */
  bool (*row_squares)(const Features *x, Index rows, double *out);
  bool in_file; /* then it is best asked for the panels of file_panels.h */
};

Features features_of_table(Table table, const double *centre, const double *factor);

static inline double feature_centre(const Features *features, int col) {
  return features->centre ? features->centre[col] : 0;
}

static inline double feature_factor(const Features *features, int col) {
  return features->factor ? features->factor[col] : 1;
}

/* Fills `out` (rows.count x any width) with the given rows of the columns from `first_col` on.
 * `row_factors` is NULL or has one value per row of `out`. */
void features_fill(const Features *features, Index rows, int first_col, const double *row_factors,
                   Matrix out);

/* For a form's `fill`: has `read` write each column of `out`, which is then multiplied by the rows'
 * factors. `read` gets a column's index, centre and factor, and may run in a task. */
typedef void (*ColumnReader)(const void *context, int col, double centre, double factor,
                             Matrix out);
void fill_by_columns(ColumnReader read, const void *context, const Features *features,
                     int first_col, const double *row_factors, Matrix out);

/* features_fill() for whole spaces, side by side. */
void features_fill_spaces(const Features *spaces, int count, Index rows, const double *row_factors,
                          Matrix out);

/* A read-only view of `count` columns in the caller's own matrix. Its `data` is NULL unless they
 * are doubles that need no centring or scaling. */
Matrix features_view(const Features *features, int first_col, int count);

/* As features_fill(), but the values as they are given, with no centre or factor. */
void features_fill_raw(const Features *features, Index rows, int first_col, Matrix out);
/* The same for one column. */
void features_read_raw(const Features *features, int col, Index rows, double *out);

/* The spread of each column of features that have no centre or factor, with a weight per row. */
void features_spreads(const Features *features, const double *weights, Spread *out);

#endif
