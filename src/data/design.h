/* What a ridge problem knows before it sees a target. Every row is multiplied by the root of its
 * weight as it is read, so nothing downstream deals with weights. Rows keep the caller's numbers. A
 * problem is solved in the primal, from the features' cross-products, or in the dual, from a rows x
 * rows Gram matrix per space. `gamma` is always a candidate: one weight per space. */
#ifndef MANYRIDGE_DESIGN_H
#define MANYRIDGE_DESIGN_H

#include <stdbool.h>

#include "data/levels.h"
#include "features/features.h"

typedef struct {
  int row_count, spaces;
  Index rows;                 /* those of positive weight */
  const double *root_weights; /* one per row */
  Matrix terms; /* rows x unpenalised terms, with the intercept first if there is one */
  /* If `packed_count` is positive, this column of `terms` stands for that many indicators. It holds
   * the one that is 1 in each row, counted from 1, or else 0. */
  int packed_column, packed_count;
  bool intercept;
  const Features *features; /* one per space, or NULL if some space has only a Gram matrix */
  int feature_count;
  const double *floors;    /* per space, the sum of squares of its least column that matters */
  const double *roundings; /* per space, the error in its kernel's eigenvalues; 0 if linear */
  const Matrix *grams;     /* one per space in the dual, and NULL in the primal */
  /* In the dual, a linear space of few columns is "thin": its Gram matrix has no data, and is
   * worked out from these features as it is needed. Any other space has no columns here. */
  const Features *thin;
  /* In the primal, a factor may be held as a level per row, with the root weights as entries. Its
   * space then has no columns in `features`. Only REML, the refit and the uncertainty take such a
   * design; see ridge/solve/elimination.h. */
  int eliminated_space;
  Levels eliminated_levels;
} Design;

/* One split of a cross-validation; `id` is its position among all of the fit's splits. `train` and
 * `test` ascend and may repeat a row. A complement trains on every other row of its row set and
 * stores no `train`. */
typedef struct {
  Index train, test;
  bool complement;
  int id;
  Index buffer; /* the rows on neither side; filled in only for scoring by leaving out */
} Split;

typedef struct {
  const Split *at;
  int count;
} Splits;

/* Per space, its features; no columns if the design has only its Gram matrix. */
static inline const Features *get_known_features(const Design *design) {
  return design->features ? design->features : design->thin;
}

static inline bool is_primal(const Design *design) {
  return design->grams == NULL;
}

static inline bool has_eliminated_factor(const Design *design) {
  return design->eliminated_levels.count > 0;
}

static inline bool is_thin(const Design *design, int space) {
  return design->thin[space].cols > 0;
}

static inline int design_term_count(const Design *design) {
  return design->terms.cols + max_int(design->packed_count - 1, 0);
}

static inline Splits splits_slice(Splits splits, int first, int count) {
  return (Splits){splits.at + first, min_int(count, splits.count - first)};
}

/* The root weights of `rows`. */
double *design_row_factors(const Design *design, Index rows);

/* The same, with 0 in the ascending rows `missing_rows`. */
double *design_observed_factors(const Design *design, Index rows, Index missing_rows);

/* One value per feature: `lead` ones, then the root of each feature's space's gamma. */
double *design_feature_factors(const Design *design, const double *gamma, int lead);

/* Fills `out` (rows.count x feature_count) with the features, all spaces side by side. */
void design_fill(const Design *design, Index rows, Matrix out);

/* out = sum of gamma[s] * grams[s][left, right]; only the lower triangle if `lower`. */
void design_mix_grams(const Design *design, const double *gamma, Index left, Index right,
                      bool lower, Matrix out);

/* The columns of all thin spaces. */
int design_thin_width(const Design *design);

/* One space's features on `rows`, as a new matrix. */
Matrix design_take(const Design *design, const Features *features, Index rows);

/* grams[space][rows, ] vectors, where `vectors` has every row of the design. */
Matrix design_gram_times(const Design *design, int space, Index rows, Matrix vectors);

double design_gram_trace(const Design *design, int space);

/* True if two candidates give weight to the same spaces. */
bool same_support(const Design *design, const double *gamma, const double *other);

/* Makes `out` the primal design of the spaces to which a dual design's candidate gives weight. The
 * others keep their indices, with no columns. False unless that leaves some out, and the rest have
 * features, fewer of them than `rows`. */
bool design_of_support(const Design *design, const double *gamma, int rows, Design *out);

/* True if the splits are complements whose test rows cover `rows` once each. */
bool splits_partition(Splits splits, const Design *design, Index rows);

#endif
