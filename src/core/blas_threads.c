#include "core/blas_threads.h"

#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "core/blas_library.h"
#include "core/counts.h"

static int max_callers = 1;
static BlasFunction getter, setter;

static void find_controls(const char *get, const char *set) {
  setter = blas_function(set);
  getter = setter ? blas_function(get) : 0;
}

/* OpenBLAS has max(50, 2 * MAX_THREADS) buffers, and can crash when they run out. Each caller takes
 * one, and its own pool holds up to MAX_THREADS. */
static int get_openblas_max_callers(void) {
  enum { MIN_BUFFERS = 50 };
  static const char KEY[] = "MAX_THREADS=";
  const char *const config = ((char *(*)(void))blas_function("openblas_get_config"))();
  const char *const entry = strstr(config, KEY);
  /* An old version reports no MAX_THREADS, and gets the minimum over all values. */
  const int pool_size = entry ? (int)strtol(entry + strlen(KEY), NULL, 10) : MIN_BUFFERS / 2;
  return max_int(MIN_BUFFERS - pool_size, pool_size);
}

void blas_threads_init(void) {
  switch (blas_kind()) {
  case BLAS_OPENBLAS:
    /* A serial build answers 0, and may lack locks. */
    if (((int (*)(void))blas_function("openblas_get_parallel"))() == 0) break;
    max_callers = get_openblas_max_callers();
    find_controls("openblas_get_num_threads", "openblas_set_num_threads");
    break;
  case BLAS_FLEXIBLAS:
    /* Its back end may at any time become a serial OpenBLAS, so it gets one call at a time. */
    find_controls("flexiblas_get_num_threads", "flexiblas_set_num_threads");
    break;
  case BLAS_MKL:
    max_callers = INT_MAX;
    find_controls("MKL_Get_Max_Threads", "MKL_Set_Num_Threads");
    break;
  case BLAS_BLIS:
    max_callers = INT_MAX;
    find_controls("bli_thread_get_num_threads", "bli_thread_set_num_threads");
    break;
  default:
    if (blas_kind() == BLAS_REFERENCE) max_callers = INT_MAX;
  }
}

int blas_max_callers(void) {
  return max_callers;
}

/* BLIS counts in integers as wide as a pointer, and answers -1 for its default of one thread. */
int blas_threads(void) {
  if (!getter) return 1;
  const int threads =
      blas_kind() == BLAS_BLIS ? (int)((intptr_t(*)(void))getter)() : ((int (*)(void))getter)();
  return threads > 1 ? threads : 1;
}

void blas_set_threads(int threads) {
  if (!getter || blas_threads() == threads) return;
  if (blas_kind() == BLAS_BLIS)
    ((void (*)(intptr_t))setter)(threads);
  else
    ((void (*)(int))setter)(threads);
}

void blas_enter_worker(void) {
  if (blas_kind() == BLAS_BLIS) blas_set_threads(1);
}
