/* Features in each of their forms, and kernels on them, from R's values. */
#ifndef MANYRIDGE_CONVERT_FEATURES_H
#define MANYRIDGE_CONVERT_FEATURES_H

#include "convert/values.h"
#include "kernel/basis.h"

/* A matrix or a `manyridge_features` (R/features.R), with no centre or factor. */
Features as_raw_features(SEXP x);

/* The field `name` of a list that also has `centre` and `factor`. */
Features as_features(SEXP list, const char *name);

/* From the list that kernel_pair() makes. */
Kernel as_kernel(SEXP pair);
/* From `pair` and `points`. If the kernel may call R, the job's tasks stay on the main thread. */
KernelBasis as_kernel_basis(SEXP list);

#endif
