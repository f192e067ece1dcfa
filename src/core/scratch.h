/* Working memory, handed out as a stack per thread and freed when the job ends, however it ends.
 * R_alloc() would survive a long jump too, but it frees only at the next garbage collection, which
 * breaks the bound on memory, and threads cannot call it.
 *
 * A function that returns scratch memory allocates its result first, then marks and releases its
 * temporaries. What must outlive the stack frame or the task that makes it goes into a Pool. */
#ifndef MANYRIDGE_SCRATCH_H
#define MANYRIDGE_SCRATCH_H

#include <stddef.h>

typedef struct Pool Pool;

#define NEW(type, count) ((type *)scratch_alloc((size_t)(count), sizeof(type)))
#define NEW_ZEROED(type, count) ((type *)scratch_zeroed((size_t)(count), sizeof(type)))

__attribute__((returns_nonnull)) void *scratch_alloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *scratch_zeroed(size_t count, size_t size);
/* `size` zeroed bytes, which `finalize` gets just before they are freed. It must not fail. */
typedef void (*Finalizer)(void *payload);
__attribute__((returns_nonnull)) void *scratch_finalized(size_t size, Finalizer finalize);
/* Releasing a mark frees everything that was allocated on this stack since the mark was taken. */
void *scratch_mark(void);
void scratch_release(void *mark);

/* A stack of its own, freed with the scratch memory that it was made in. */
Pool *pool_new(void);
void pool_clear(Pool *pool);
/* Sends this thread's allocations to `pool` (NULL: its own stack); returns the one before. */
Pool *scratch_enter(Pool *pool);

/* Gives the allocations kept for reuse back to the system. */
void scratch_trim(void);

#endif
