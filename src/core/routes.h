/* The routes that a computation can take to the same answer. Each fast one has a switch, which
 * tests set to force it or to rule it out, and every route notes when it has run. R sends and
 * receives them by name. */
#ifndef MANYRIDGE_ROUTES_H
#define MANYRIDGE_ROUTES_H

#include <stdbool.h>

/* The fast routes, each with the plain one that is taken when its switch is off. */
#define FAST_ROUTES(X)                                                                             \
  X(LEAVE_OUT, "leave_out")                   /* per_split */                                      \
  X(COMPLETION, "completion")                 /* per_split, where R loses digits */                \
  X(SERIES, "series")                         /* a factor per split and alpha */                   \
  X(SHARED_MISSING, "shared_missing")         /* own_rows */                                       \
  X(DOWNDATE, "downdate")                     /* shared_missing or own_rows */                     \
  X(LOCAL_SEARCH, "local_search")             /* the whole curve */                                \
  X(LOW_RANK, "low_rank")                     /* a spectrum for each candidate */                  \
  X(SCREENING, "screening")                   /* every candidate in double precision */            \
  X(BANDED_FILTER, "banded_filter")           /* a product per alpha */                            \
  X(PARTIAL_FRACTIONS, "partial_fractions")   /* errors from the residuals */                      \
  X(FOLD_CACHE, "fold_cache")                 /* each sweep decomposes the splits */               \
  X(GRADED_EIGEN, "graded_eigen")             /* from_features */                                  \
  X(DECORRELATE, "decorrelate")               /* from_features */                                  \
  X(CUT_GRID, "cut_grid")                     /* decorrelate, for the whole default grid */        \
  X(TRIDIAGONAL, "tridiagonal")               /* eigenvectors of each split */                     \
  X(LANCZOS, "lanczos")                       /* tridiagonal, of the whole cross-product */        \
  X(THIN_SPACES, "thin_spaces")               /* a Gram matrix for every space */                  \
  X(FEW_COLUMNS, "few_columns")               /* every candidate of a dual problem in the dual */  \
  X(FACTORED_STEP, "factored_step")           /* the likelihood step from each space's entries */  \
  X(HELD_SPECTRA, "held_spectra")             /* a stack validates its spaces in turn */           \
  X(CHOLESKY, "cholesky")                     /* spectrum */                                       \
  X(ITERATION, "iteration")                   /* cholesky or spectrum */                           \
  X(SHARED_DETERMINANT, "shared_determinant") /* a Cholesky factor for each step */                \
  X(ELIMINATION, "elimination")               /* a random factor in the dense system */            \
  X(TRAIT_SPECTRUM, "trait_spectrum")         /* a factor of the observed cells */                 \
  X(LEVELS, "levels")                         /* indicators as dense columns */                    \
  X(BY_COLUMN, "by_column")                   /* a lane of shuffled columns, however few */        \
  X(FORM_SHORTCUTS, "form_shortcuts")         /* features filled in panel by panel */              \
  X(LATE_ROOT, "late_root")                   /* the root applied to each block of rows */         \
  X(SINGLE_PRECISION, "single_precision")     /* every product in double precision */              \
  X(OFFLOAD, "offload")                       /* the host's BLAS and LAPACK */                     \
  X(CCA_GRAMS, "cca_grams")                   /* the features' cross-products */                   \
  X(CCA_CONTRASTS, "cca_contrasts")           /* cca_grams, or the features' cross-products */     \
  X(CCA_DAVIDSON, "cca_davidson")             /* cca_dense */

#define PLAIN_ROUTES(X)                                                                            \
  X(PER_SPLIT, "per_split")                                                                        \
  X(OWN_ROWS, "own_rows")                                                                          \
  X(SPECTRUM, "spectrum")                                                                          \
  X(FROM_FEATURES, "from_features")                                                                \
  X(CCA_DENSE, "cca_dense")

#define ROUTE_CONSTANT(constant, name) ROUTE_##constant,
typedef enum { FAST_ROUTES(ROUTE_CONSTANT) PLAIN_ROUTES(ROUTE_CONSTANT) ROUTE_COUNT } Route;
enum { FAST_ROUTE_COUNT = ROUTE_PER_SPLIT };

extern const char *const ROUTE_NAMES[ROUTE_COUNT];

typedef enum { SWITCH_UNSET, SWITCH_ON, SWITCH_OFF } Switch;

typedef struct {
  Switch switches[ROUTE_COUNT];
  int taken[ROUTE_COUNT];
} Routes;

/* Makes these the routes of the running job, and returns those before. */
Routes *swap_routes(Routes *routes);

/* For a route that always pays where it applies: true unless its switch is off. */
bool route_allowed(Route route);

/* These two are for cost/ alone. `pays` decides unless the route's switch is set. */
bool route_chosen(Route route, bool pays);
Switch route_switch(Route route);

/* Called where a route has delivered its result. Safe inside a task. */
void route_note(Route route);
bool route_was_taken(Route route);

#endif
