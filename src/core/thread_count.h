/* How many threads a job may use. */
#ifndef MANYRIDGE_THREAD_COUNT_H
#define MANYRIDGE_THREAD_COUNT_H

void thread_count_init(void);

/* The one place that decides a thread count; `requested` is 0 for the default, which is at most
 * `cores`. */
int usable_threads(int requested, int cores);

/* Sets OpenMP's default number of threads, and returns the one before. A BLAS that is built on
 * OpenMP follows it, and would otherwise ignore the job's limit and hang in a forked child. */
int swap_openmp_threads(int threads);

#endif
