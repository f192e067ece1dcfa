/* The table of searches. Each runs the schedule of a SearchContext, and fills its outputs. */
#ifndef MANYRIDGE_SEARCHES_H
#define MANYRIDGE_SEARCHES_H

#include "ridge/search/search.h"

typedef struct {
  const char *name;
  void (*run)(SearchContext *search);
} SearchEntry;

/* NULL if no search has that name. */
const SearchEntry *find_search(const char *name);

#endif
