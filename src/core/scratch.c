#define _GNU_SOURCE
#include "core/scratch.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

#include "core/worker.h"

/* malloc() maps and unmaps large allocations, and their page faults would dominate a loop, so
 * released ones are kept for reuse. Kept and live allocations together never exceed the peak of the
 * live ones. */
static const size_t REUSED_BYTES = (size_t)1 << 16;
static const size_t HUGE_PAGE_BYTES = (size_t)1 << 21;

typedef struct Block {
  struct Block *below;
  size_t bytes;
  Finalizer finalize;
  long double payload[];
} Block;

struct Pool {
  Block *top;
};

static struct {
  Pool own, *entered;
  char padding[48];
} stacks[MAX_WORKERS];

static Block *spares;
static size_t live_bytes, spare_bytes, peak_bytes;

static Pool *current_pool(void) {
  const int worker = worker_id();
  return stacks[worker].entered ? stacks[worker].entered : &stacks[worker].own;
}

static Block *unlink_spare(Block **link) {
  Block *const block = *link;
  *link = block->below;
  spare_bytes -= block->bytes;
  return block;
}

/* Returns a spare of about this size, or NULL once there is capacity for a new allocation. */
static Block *reuse_or_free_blocks(size_t bytes) {
  Block **best = NULL;
  for (Block **link = &spares; *link; link = &(*link)->below) {
    const size_t size = (*link)->bytes;
    if (size >= bytes && size <= bytes + bytes / 4 && (!best || size < (*best)->bytes)) best = link;
  }
  live_bytes += best ? (*best)->bytes : bytes;
  if (live_bytes > peak_bytes) peak_bytes = live_bytes;
  if (best) return unlink_spare(best);
  while (spares && live_bytes + spare_bytes > peak_bytes) {
    Block **oldest = &spares;
    while ((*oldest)->below) oldest = &(*oldest)->below;
    free(unlink_spare(oldest));
  }
  return NULL;
}

static void advise_huge_pages(Block *block) {
#ifdef MADV_HUGEPAGE
  const size_t skipped = HUGE_PAGE_BYTES - (uintptr_t)block % HUGE_PAGE_BYTES;
  madvise((char *)block + skipped, block->bytes - skipped, MADV_HUGEPAGE);
#else
  (void)block;
#endif
}

static Block *new_block(size_t bytes) {
  Block *block = NULL;
  if (bytes >= REUSED_BYTES) {
#pragma omp critical(manyridge_scratch)
    block = reuse_or_free_blocks(bytes);
  }
  if (block) return block;
  block = malloc(sizeof(Block) + bytes);
  if (!block) {
#pragma omp critical(manyridge_scratch)
    live_bytes -= bytes >= REUSED_BYTES ? bytes : 0;
    fail(FAILURE_MEMORY, (double)bytes);
  }
  block->bytes = bytes;
  if (bytes >= 2 * HUGE_PAGE_BYTES) advise_huge_pages(block);
  return block;
}

static void pop_until(Pool *pool, const Block *mark) {
  while (pool->top != mark) {
    Block *const block = pool->top;
    pool->top = block->below;
    if (block->finalize) block->finalize(block->payload);
    if (block->bytes < REUSED_BYTES) {
      free(block);
      continue;
    }
#pragma omp critical(manyridge_scratch)
    {
      block->below = spares;
      spares = block;
      spare_bytes += block->bytes;
      live_bytes -= block->bytes;
    }
  }
}

void *scratch_alloc(size_t count, size_t size) {
  if (count > SIZE_MAX / 4 / size) fail(FAILURE_MEMORY, (double)count * (double)size);
  Block *const block = new_block(count * size);
  Pool *const pool = current_pool();
#ifdef __SANITIZE_ADDRESS__
  /* The sanitizers miss a read of unset memory, but the tests see the NaN. */
  memset(block->payload, 0xff, block->bytes);
#endif
  block->finalize = NULL;
  block->below = pool->top;
  pool->top = block;
  return block->payload;
}

void *scratch_zeroed(size_t count, size_t size) {
  return memset(scratch_alloc(count, size), 0, count * size);
}

void *scratch_mark(void) {
  return current_pool()->top;
}

void scratch_release(void *mark) {
  pop_until(current_pool(), mark);
}

void *scratch_finalized(size_t size, Finalizer finalize) {
  void *const payload = scratch_zeroed(1, size);
  current_pool()->top->finalize = finalize;
  return payload;
}

static void finalize_pool(void *pool) {
  pop_until(pool, NULL);
}

Pool *pool_new(void) {
  return scratch_finalized(sizeof(Pool), finalize_pool);
}

void pool_clear(Pool *pool) {
  pop_until(pool, NULL);
}

Pool *scratch_enter(Pool *pool) {
  const int worker = worker_id();
  Pool *const previous = stacks[worker].entered;
  stacks[worker].entered = pool;
  return previous;
}

void scratch_trim(void) {
  while (spares) free(unlink_spare(&spares));
  peak_bytes = live_bytes;
}
