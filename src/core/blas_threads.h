/* Control of the BLAS's own threads, so that its pool and ours never want the same cores. */
#ifndef MANYRIDGE_BLAS_THREADS_H
#define MANYRIDGE_BLAS_THREADS_H

/* Call this after blas_library_init(). */
void blas_threads_init(void);

/* How many threads may call the BLAS at once: 1 unless it is known to be reentrant. */
int blas_max_callers(void);

/* Where the threads are not ours to set, the first gives 1 and the second does nothing. */
int blas_threads(void);
void blas_set_threads(int threads);

/* Each worker calls this before its tasks, for a BLAS that keeps a count for each calling
 * thread. */
void blas_enter_worker(void);

#endif
