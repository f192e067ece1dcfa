/* The panels in which features are read from a file. Each read has a high fixed cost, so they are
 * large. Files hold column after column, and only a whole column can be held to its checksum, so
 * they are whole columns wherever the work allows. */
#ifndef MANYRIDGE_FILE_PANELS_H
#define MANYRIDGE_FILE_PANELS_H

#include "features/features.h"

/* How many of `count` rows or columns, each of `length` values, make a panel. */
int file_panel_size(int count, int length);

/* The least depth of a panel of rows of these spaces: 0 unless one of them is in a file. */
int file_panel_rows(const Features *spaces, int count);

#endif
