#include "features/file_panels.h"

#include "core/budget.h"

/* Reading this many values takes some tens of milliseconds, which hides the cost of asking. */
enum { PANEL_ELEMENTS = 1 << 22 };

int file_panel_size(int count, int length) {
  length = max_int(length, 1);
  /* A panel is held twice: as R read it, and as it is used. */
  const int most = budget_fit(BUDGET_TILES, 2.0 * length, max_int(1, PANEL_ELEMENTS / length));
  return even_size(count, most);
}

int file_panel_rows(const Features *spaces, int count) {
  int width = 0, rows = 0;
  for (const Features *x = spaces; x < spaces + count; x++) {
    width += x->cols;
    if (x->cols > 0 && x->form->in_file) rows = x->rows;
  }
  return rows > 0 ? file_panel_size(rows, width) : 0;
}
