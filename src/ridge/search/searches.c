#include "ridge/search/searches.h"

#include <string.h>

#include "ridge/search/adaptive.h"
#include "ridge/sweep/supports.h"

static void search_grid(SearchContext *search) {
  run_by_supports(&search->schedule);
}

static const SearchEntry SEARCHES[] = {{"grid", search_grid}, {"adaptive", search_adaptively}};

const SearchEntry *find_search(const char *name) {
  for (size_t k = 0; k < sizeof SEARCHES / sizeof *SEARCHES; k++)
    if (strcmp(SEARCHES[k].name, name) == 0) return &SEARCHES[k];
  return NULL;
}
