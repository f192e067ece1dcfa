/* The state of one call from R: its limits, its progress, and the way out when it fails. */
#ifndef MANYRIDGE_JOB_H
#define MANYRIDGE_JOB_H

#include "core/routes.h"
#include "core/worker.h"

/* The host's callbacks run on the main thread only. `poll` may run beside tasks, and returns false
 * to cancel the job. `fail` is called once all tasks have stopped, and long-jumps. */
typedef struct {
  bool (*poll)(void *context, double fraction_done);
  void (*fail)(void *context, Failure failure, double detail);
  void *context;
} Host;

typedef struct Job {
  Host host;
  double memory;  /* bytes of working space that may grow with targets, alphas or candidates */
  int threads;    /* 0 asks for as many as OpenMP allows, up to `cores` */
  int cores;      /* those allocated to this process */
  bool is_single; /* products with targets may run in single precision */
  struct Device *device; /* NULL for none; see linalg/backend.h */
  Routes routes;
  /* The rest belongs to job.c. */
  FailureHandler outer_handler;
  Routes *outer_routes;
  struct Job *outer;
  struct Pool *outer_pool;
  void *scratch_mark;
  bool main_thread_only;
  int is_cancelled;
  int outer_openmp_threads, outer_blas_threads, resting_blas_threads, busy_blas_threads;
  double polled_at, stage_from, stage_fraction, stage_work, stage_start;
} Job;

/* Jobs nest, since a user's kernel function may call the package again. */
void job_begin(Job *job);
void job_end(Job *job);
int job_threads(void);
bool job_is_single(void);
struct Device *job_device(void);

/* How many tasks that call BLAS can run side by side: 1 unless the BLAS allows it. */
int job_workers(void);

/* From now on run_tasks() runs them in turn on the main thread, where they may call the host. The
 * BLAS gets the threads instead. */
void job_keep_tasks_on_main_thread(void);

/* How many threads of its own the BLAS gets for a large call. */
int job_blas_threads(void);

/* The bytes that budget.h divides. */
double job_memory(void);

/* Sets this much of the job's memory aside, so that later shares are of the rest. */
void job_reserve(double doubles);

/* Lets the host show progress or interrupt. It is cheap, and fails on any thread once the job is
 * cancelled. */
void checkpoint(void);

/* Starts the next stage of the progress bar. It covers `fraction` of the job, and is
 * expected to take `work` operations in BLAS and LAPACK. */
void progress_stage(double fraction, double work);

/* These go around each call of BLAS or LAPACK, to count its work and its time. Where our own
 * threads can share the work, the BLAS gets its threads only for a large call: once woken, they
 * spin on the cores that the next tasks need. */
double library_call_begin(double work);
void library_call_end(double work, double started);
/* Elapsed time inside BLAS and LAPACK since the package was loaded. */
double library_seconds(void);
/* The smallest of the physical memory and the process's resource limits, in bytes. */
double get_process_memory_limit(void);

#endif
