#include "core/thread_count.h"

#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "core/counts.h"
#include "core/worker.h"

static long loading_process;

void thread_count_init(void) {
  loading_process = (long)getpid();
}

/* CRAN allows two cores. Its checks say so by this variable, read here as R's parallel reads it. */
static int most_threads(void) {
  const char *const limited = getenv("_R_CHECK_LIMIT_CORES_");
  return limited && *limited && strcasecmp(limited, "false") != 0 ? 2 : MAX_WORKERS;
}

int usable_threads(int requested, int cores) {
  /* GNU OpenMP hangs in a forked child once the parent has used it. R/native.R sees to a fork that
   * came before the package was loaded. */
  if ((long)getpid() != loading_process) return 1;
  const int most = most_threads();
#ifdef _OPENMP
  const int threads = requested > 0 ? requested : min_int(omp_get_max_threads(), cores);
  return min_int(min_int(threads, omp_get_thread_limit()), most);
#else
  /* No loop of ours is threaded, so the count only caps the BLAS. */
  return min_int(requested > 0 ? requested : cores, most);
#endif
}

int swap_openmp_threads(int threads) {
#ifdef _OPENMP
  const int before = omp_get_max_threads();
  omp_set_num_threads(threads);
  return before;
#else
  return threads;
#endif
}
