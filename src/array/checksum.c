#include "array/checksum.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

/* 2^64 over the golden ratio: odd, with no pattern in its bits. */
static const uint64_t MIXER = 0x9E3779B97F4A7C15u;

typedef struct {
  Table table;
  double *out;
} Scan;

static uint64_t value_bits(double value) {
  /* Adding zero turns -0 into 0. */
  const double plain = value + 0.0;
  uint64_t bits = 0;
  memcpy(&bits, &plain, sizeof bits);
  return isnan(value) ? UINT64_MAX : bits;
}

/* Spreads each bit over all the others. Every step can be undone, so no two inputs collide. */
static uint64_t scramble(uint64_t bits) {
  bits = (bits ^ (bits >> 32)) * MIXER;
  bits = (bits ^ (bits >> 29)) * MIXER;
  return bits ^ (bits >> 32);
}

uint64_t checksum_extend(uint64_t hash, double value) {
  return scramble(hash + value_bits(value) + MIXER);
}

/* No term of the sum waits for another, so the processor works on several at once. */
static double checksum(const double *values, int count) {
  uint64_t sum = 0;
  for (int i = 0; i < count; i++) sum += scramble(value_bits(values[i]) + MIXER * (uint64_t)i);
  return (double)(sum >> (64 - DBL_MANT_DIG));
}

static void scan_column(void *context, int col) {
  const Scan *const scan = context;
  double *const buffer = scan->table.real ? NULL : NEW(double, scan->table.rows);
  scan->out[col] = checksum(table_column(scan->table, col, buffer), scan->table.rows);
}

void table_checksums(Table table, double *out) {
  table_visit_columns(table, scan_column, &(Scan){table, out}, false,
                      (double)table.rows * table.cols);
}
