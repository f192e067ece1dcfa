/* The choices among the ways to score splits, in the unit of units.h. */
#ifndef MANYRIDGE_SCORING_COST_H
#define MANYRIDGE_SCORING_COST_H

#include "data/targets.h"
#include "data/training.h"

/* The usual number of alphas that a candidate's targets meet between them in a local search. */
enum { LOCAL_SEARCH_ALPHAS = 9 };

/* How splits are scored: from one decomposition of all rows, or from one each. */
typedef enum { LEAVE_OUT, PER_SPLIT } Method;

/* What a search will ask of its method, as far as that decides the cost. */
typedef struct {
  int alphas, candidates;
  double visits;  /* how many of the candidates a target is scored on */
  const int *met; /* per pattern: how many of the candidates its targets visit between them */
  bool is_local;  /* by local_leave_out.h, where it applies */
  bool residuals; /* the metric needs them, so cross-products will not do */
  bool is_squared_error;
  bool decomposed; /* the spectrum of all rows is at hand for the first candidate */
} Workload;

/* The sizes of a row set and its splits. */
typedef struct {
  bool primal;
  double levels, terms;       /* the columns of the basis that are levels, and the others */
  double rows, order;         /* `order` is the side of the matrix that is decomposed */
  double splits, held, train; /* `held` is a sum over splits, and `train` a mean */
  double left, left_squared, left_cubed; /* sums of rows_to_leave_out() */
  double separate;                       /* the fraction of splits for which that is 0 */
  bool is_filled; /* in the primal, some features are copied out or computed for each product */
} Shape;

Shape shape_of(const RowSet *row_set);
/* The side of the matrix that is decomposed for one split. */
double split_order(Shape s);
/* The products that a filter takes for all alphas. */
double count_filter_products(Workload workload, bool fine);

/* The work per candidate before any target, and per candidate and complete target. */
double fixed_work(Shape s, Workload workload, Method method);
double scoring_work(Shape s, Workload workload, Method method);

/* How many rows LEAVE_OUT would leave out for this split, with its buffer. It is 0 for a split that
 * needs a decomposition of its own. */
int rows_to_leave_out(const RowSet *row_set, const Split *split);

/* U is made square only if that costs about one more decomposition, or less. */
typedef enum { COMPLETE_NEVER, COMPLETE_IF_NEEDED, COMPLETE_ALWAYS } Completion;
Completion choose_completion(int rows, int rank);

/* The two routes of sweep/decorrelate.h. */
bool choose_cut_grid(const RowSet *row_set, int targets);
bool choose_decorrelation(bool is_ill_conditioned);

/* `banded_work` is the bands' operations per row and target. */
bool choose_banded_filter(double banded_work, int directions, int alphas);

/* Is it cheaper to screen a candidate, and score only what it might win? The screening of earlier
 * ones left about `kept_fraction` of the exact work. */
bool choose_screening(const RowSet *row_set, int targets, double kept_fraction,
                      bool needs_estimates);
/* For a target that is scored at so many alphas only: is a product for each cheaper than the
 * filter? And what share of the work for all alphas is left? */
bool window_is_narrow(int alphas);
double window_fraction(int alphas);

/* For a split that leaves out so many `rows`: is leave_out/series.h cheaper than factors? */
bool choose_series(double rows, int rank, int terms, int alphas, int targets);

/* Is it cheaper to refit a target whenever a candidate wins it, while the spectrum is at hand, than
 * to decompose the final winners again? */
bool refitting_at_once_pays(const RowSet *row_set, int candidates, int targets);

/* For a local search of a candidate that raises so many `columns`: is leave_out/low_rank.h cheaper
 * than a spectrum? And is there memory for the blocks of `count` backgrounds? */
bool choose_low_rank(const RowSet *row_set, int columns);
bool backgrounds_fit(const RowSet *row_set, int count, int alphas);

/* For one split in the primal, with `columns` pairs of a target and an alpha: is tridiagonal.h
 * cheaper than a spectrum? It predicts so many `test_rows`. */
bool choose_tridiagonal(const RowSet *row_set, double columns, int test_rows);
/* There, the most steps of Lanczos iteration to try first for each target; 0 for none. */
int choose_lanczos_steps(int order, int targets);

/* For one split: is partial_fractions.h cheaper than forming the residuals?  */
bool choose_partial_fractions(const Training *training, int test_rows, int alphas, int targets);

/* For targets read in blocks: is it cheaper to repeat a candidate's decompositions for every so
 * many `targets` than to read them again for it? */
bool keeps_block(const RowSet *row_set, Method method, int targets);

/* In the primal: is it cheaper to repeat a candidate's decompositions for every so many `targets`
 * than to form their moments again for it? */
bool keeps_moments(const RowSet *row_set, int separate_splits, int targets);

/* Is it worth checking whether the moments of so many targets tolerate single precision? */
bool choose_single_moments(const RowSet *row_set, int targets);

/* For one candidate: are the splits' decompositions, of so many `doubles`, kept between sweeps? */
bool choose_fold_cache(const RowSet *row_set, double doubles, int targets);

/* For held-out results at known penalties, `distinct` of them among `targets`. */
Method validation_method(const RowSet *row_set, int targets, int distinct, bool gradient);

#endif
