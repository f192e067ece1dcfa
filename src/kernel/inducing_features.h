/* The form of features that stands for a kernel through inducing points: k(x, points) times the
 * root of point_root.h. The root is applied to whichever side of a product is small. */
#ifndef MANYRIDGE_INDUCING_FEATURES_H
#define MANYRIDGE_INDUCING_FEATURES_H

#include "kernel/point_cross.h"

/* The columns from the root's rank up to `cols` are 0. */
Features features_of_inducing(int rows, int cols, const Inducing *inducing);

bool is_inducing(const Features *features);

#endif
