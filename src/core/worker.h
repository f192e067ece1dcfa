/* Which thread is running, and how it gives up. This is all that the lowest layers need to know of
 * jobs and tasks. */
#ifndef MANYRIDGE_WORKER_H
#define MANYRIDGE_WORKER_H

#include <stdbool.h>

#define NO_RETURN __attribute__((noreturn))

enum { MAX_WORKERS = 256 };

/* Tasks call this on the main thread before and after they run side by side, the second time with
 * 1. */
void set_running_workers(int count);
int running_workers(void);
bool inside_task(void);

/* From 0, which is also the main thread's number outside any task. */
int worker_id(void);

typedef enum { FAILURE_MEMORY, FAILURE_NUMERIC, FAILURE_DEVICE, FAILURE_CANCELLED } Failure;

/* `raise` must not return. A job installs one that raises an R error, and running tasks install one
 * that stops them first. */
typedef struct {
  void (*raise)(void *context, Failure failure, double detail);
  void *context;
} FailureHandler;

/* Returns the handler before. */
FailureHandler swap_failure_handler(FailureHandler handler);

/* `detail` is the bytes requested, or LAPACK's `info`. Safe inside a task. */
NO_RETURN void fail(Failure failure, double detail);

#endif
