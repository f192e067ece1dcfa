#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>

#include "bridge/entries.h"
#include "core/blas_library.h"
#include "core/blas_threads.h"
#include "core/job.h"
#include "core/thread_count.h"
#include "linalg/backend.h"

/* A wait that a user would rather have been spared. */
static const double LONG_WAIT_SECONDS = 5;

/* R warns of a slow BLAS ahead of a fit that looks large. This catches all other long work, by the
 * time that it really took. */
static SEXP after_job(SEXP result) {
  static bool told;
  if (told || library_seconds() < LONG_WAIT_SECONDS) return result;
  told = true;
  PROTECT(result);
  SEXP package = PROTECT(R_FindNamespace(PROTECT(Rf_mkString("manyridge"))));
  Rf_eval(PROTECT(Rf_lang1(Rf_install("mention_slow_blas"))), package);
  UNPROTECT(4);
  return result;
}

#define DEFINE(name)                                                                               \
  static SEXP name##_entry(SEXP args, SEXP settings) {                                             \
    return after_job(run_job(name##_body, args, settings));                                        \
  }
/* The cast through void (*)(void) is the one that compilers accept between function types. */
#define REGISTER(name) {"C_" #name, (DL_FUNC)(void (*)(void))name##_entry, 2},

ENTRY_POINTS(DEFINE)

static const R_CallMethodDef entry_points[] = {ENTRY_POINTS(REGISTER){NULL, NULL, 0}};

attribute_visible void R_init_manyridge(DllInfo *dll);

void R_init_manyridge(DllInfo *dll) {
  R_registerRoutines(dll, NULL, entry_points, NULL, NULL);
  R_useDynamicSymbols(dll, FALSE);
  R_forceSymbols(dll, TRUE);
  thread_count_init();
  blas_library_init();
  blas_threads_init();
  backend_init();
}
