/* All of the package's threading. A task gets its own scratch memory, released when it returns,
 * and may call fail(), but not R, unless job_keep_tasks_on_main_thread() has allowed it. Tasks
 * started inside a task are offered to whichever threads are idle. */
#ifndef MANYRIDGE_TASKS_H
#define MANYRIDGE_TASKS_H

#include <stdbool.h>

#include "core/job.h"

typedef void (*Task)(void *context, int item);

/* For tasks that call BLAS or LAPACK. They run side by side, each on one core, where the BLAS
 * allows it; otherwise in turn, on the BLAS's own threads. `work` is their operations in all. */
void run_tasks(Task task, void *context, int count, double work);

/* The same with at most `limit` tasks at once. The other threads help with what those start. */
void run_limited_tasks(Task task, void *context, int count, double work, int limit);

/* For tasks that call neither. `work` is roughly the number of elements that they touch. */
void run_loops(Task task, void *context, int count, double work);

/* What is left for the caller when the tasks that it runs beside have had their part. */
typedef struct {
  int workers;   /* into how many tasks it should divide its work */
  double memory; /* its fraction of the budget */
} TaskShare;
TaskShare get_task_share(void);
int task_workers(void);

/* Do so many operations take long enough, on this BLAS, to pay for waking a thread? */
bool worth_tasks(double work);

/* How many tasks should share what is otherwise one call of BLAS or LAPACK, of `work` operations.
 * It is 1 where the BLAS can use threads of its own, which share it better. */
int sharing_workers(double work);

/* Runs a slice of `length` items, at least one, for each of the sharing_workers(). */
typedef void (*Slice)(void *context, int first, int count);
void run_slices(Slice slice, void *context, int length, double work);

#endif
