#include "data/level_cross.h"

#include "data/terms.h"
#include "linalg/cholesky.h"

LevelCross view_level_cross(Matrix packed) {
  const int width = packed.cols - 1, levels = packed.rows - width;
  return (LevelCross){matrix_block(packed, 0, 0, levels, width),
                      matrix_block(packed, levels, 0, width, width), column(packed, width)};
}

void pack_level_cross(Matrix cross, Matrix packed) {
  const int width = packed.cols - 1, levels = packed.rows - width;
  matrix_copy(matrix_cols(cross, levels, width), matrix_cols(packed, 0, width));
  for (int i = 0; i < packed.rows; i++) AT(packed, i, width) = i < levels ? AT(cross, i, i) : 0;
}

void subtract_level_rows(LevelRows a, Matrix packed) {
  const Matrix dense = view_level_cross(packed).dense;
  multiply_self(-1, a.dense, TRANSPOSED, 1, dense);
  matrix_mirror(dense);
  for (int i = 0; i < a.rows.count && a.levels.count > 0; i++) {
    const int level = a.levels.of_row[a.rows.at[i]];
    if (level < 0) continue;
    const double entry = a.levels.entries[a.rows.at[i]];
    for (int j = 0; j < dense.cols; j++) AT(packed, level, j) -= entry * AT(a.dense, i, j);
    AT(packed, level, dense.cols) -= entry * entry;
  }
}

Matrix fit_levels(const double *train_masses, Matrix train_links, const double *test_masses,
                  Matrix test_links) {
  const Matrix coefs = matrix_new(train_links.rows, train_links.cols);
  for (int level = 0; level < coefs.rows; level++) {
    const bool is_trained = train_masses[level] > UNSEEN;
    const double mass = is_trained ? train_masses[level] : test_masses[level];
    const double factor = mass > UNSEEN ? 1 / mass : 0;
    const Matrix links = is_trained ? train_links : test_links;
    for (int j = 0; j < coefs.cols; j++) AT(coefs, level, j) = factor * AT(links, level, j);
  }
  return coefs;
}

/* The cross-product of the other rows, less CLEARLY_SEEN, must be positive definite. */
bool keeps_every_direction(LevelRows removed) {
  void *const mark = scratch_mark();
  const int levels = removed.levels.count, width = removed.dense.cols;
  const Matrix packed = matrix_zeros(levels + width, width + 1);
  const LevelCross rest = view_level_cross(packed);
  matrix_fill(matrix_block(packed, 0, width, levels, 1), 1 - CLEARLY_SEEN);
  matrix_add_diagonal(rest.dense, 1 - CLEARLY_SEEN);
  subtract_level_rows(removed, packed);
  bool is_definite = true;
  for (int level = 0; level < levels; level++) is_definite &= rest.masses[level] > UNSEEN;
  const Matrix coefs = fit_levels(rest.masses, rest.links, rest.masses, rest.links);
  multiply(-1, rest.links, TRANSPOSED, coefs, PLAIN, 1, rest.dense);
  is_definite = is_definite && cholesky(rest.dense);
  scratch_release(mark);
  return is_definite;
}
