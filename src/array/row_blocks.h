/* A pass over many rows in blocks that fit the job's memory. The blocks are dealt out to lanes in a
 * fixed order, so that a sum kept per lane does not depend on the threads' timing. */
#ifndef MANYRIDGE_ROW_BLOCKS_H
#define MANYRIDGE_ROW_BLOCKS_H

#include "array/matrix.h"

typedef struct {
  /* `rows` starts at position `first` of the pass. Scratch memory is released after each visit. */
  void (*visit)(void *context, int lane, int first, Index rows);
  void *context;
  Index rows;
  int lanes;                    /* 1 keeps every visit on the main thread */
  double row_doubles, row_work; /* working space and operations for each row */
} RowPass;

void run_row_pass(RowPass pass);

/* Runs a pass in as many lanes as memory allows, each of which adds to its own matrix of `*sums`.
 * All of them end up added to `total`. */
void sum_over_rows(RowPass pass, Matrix **sums, Matrix total);

#endif
