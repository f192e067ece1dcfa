#define _GNU_SOURCE
#include "core/job.h"

#include <math.h>
#include <time.h>
#include <unistd.h>

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#else
#include <sys/resource.h>
#endif

#include "core/blas_threads.h"
#include "core/counts.h"
#include "core/scratch.h"
#include "core/thread_count.h"

/* Often enough to feel prompt, seldom enough to cost nothing. */
static const double POLL_SECONDS = 0.05;
/* About forty milliseconds on one core. */
static const double LARGE_CALL = 1.5e9;

static Job *current;

/* One per worker, each on its own cache line. */
static struct { double work, seconds, padding[6]; } meters[MAX_WORKERS];

static double work_done(void) {
  double total = 0;
  for (int worker = 0; worker < MAX_WORKERS; worker++) total += meters[worker].work;
  return total;
}

static double clock_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void job_begin(Job *job) {
  job->outer = current;
  job->outer_handler = swap_failure_handler((FailureHandler){job->host.fail, job->host.context});
  job->outer_routes = swap_routes(&job->routes);
  job->threads = usable_threads(job->threads, job->cores);
  /* A BLAS that is built on OpenMP may answer with OpenMP's count, so it is asked first. */
  job->outer_blas_threads = blas_threads();
  job->outer_openmp_threads = swap_openmp_threads(job->threads);
  job->outer_pool = scratch_enter(NULL);
  job->scratch_mark = scratch_mark();
  job->busy_blas_threads = min_int(job->outer_blas_threads, job->threads);
  job->polled_at = clock_seconds();
  job->stage_from = job->stage_fraction = job->stage_start = 0;
  job->stage_work = 1;
  current = job;
  job->resting_blas_threads = job_workers() > 1 ? 1 : job->busy_blas_threads;
  blas_set_threads(job->resting_blas_threads);
}

void job_end(Job *job) {
  scratch_enter(NULL);
  scratch_release(job->scratch_mark);
  scratch_enter(job->outer_pool);
  scratch_trim();
  blas_set_threads(job->outer_blas_threads);
  swap_openmp_threads(job->outer_openmp_threads);
  swap_routes(job->outer_routes);
  swap_failure_handler(job->outer_handler);
  current = job->outer;
}

int job_threads(void) {
  return current->threads;
}

bool job_is_single(void) {
  return current->is_single;
}

struct Device *job_device(void) {
  return current->device;
}

int job_workers(void) {
#ifdef _OPENMP
  if (!current->main_thread_only) return min_int(current->threads, blas_max_callers());
#endif
  return 1;
}

void job_keep_tasks_on_main_thread(void) {
  current->main_thread_only = true;
  current->resting_blas_threads = current->busy_blas_threads;
  blas_set_threads(current->resting_blas_threads);
}

int job_blas_threads(void) {
  return current->busy_blas_threads;
}

double job_memory(void) {
  return current->memory;
}

void job_reserve(double doubles) {
  current->memory -= sizeof(double) * doubles;
}

void checkpoint(void) {
  int is_cancelled = 0;
#pragma omp atomic read
  is_cancelled = current->is_cancelled;
  if (is_cancelled) fail(FAILURE_CANCELLED, 0);
  if (worker_id() != 0) return;
  const double now = clock_seconds();
  if (now - current->polled_at < POLL_SECONDS) return;
  current->polled_at = now;
  const double within = fmin(1, (work_done() - current->stage_start) / current->stage_work);
  if (current->host.poll(current->host.context,
                         current->stage_from + within * current->stage_fraction))
    return;
#pragma omp atomic write
  current->is_cancelled = 1;
  fail(FAILURE_CANCELLED, 0);
}

void progress_stage(double fraction, double work) {
  if (inside_task()) return;
  current->stage_from += current->stage_fraction;
  current->stage_fraction = fraction;
  current->stage_work = fmax(work, 1);
  current->stage_start = work_done();
}

double library_call_begin(double work) {
  if (work >= LARGE_CALL && !inside_task()) blas_set_threads(current->busy_blas_threads);
  return clock_seconds();
}

void library_call_end(double work, double started) {
  const int worker = worker_id();
  meters[worker].work += work;
  meters[worker].seconds += (clock_seconds() - started) / running_workers();
  if (work >= LARGE_CALL && !inside_task()) blas_set_threads(current->resting_blas_threads);
  checkpoint();
}

double library_seconds(void) {
  double total = 0;
  for (int worker = 0; worker < MAX_WORKERS; worker++) total += meters[worker].seconds;
  return total;
}

double get_process_memory_limit(void) {
#if defined(_WIN32)
  MEMORYSTATUSEX status = {.dwLength = sizeof status};
  return GlobalMemoryStatusEx(&status) ? (double)status.ullTotalPhys : INFINITY;
#else
  double bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
  /* RLIM_INFINITY exceeds any physical memory. */
  struct rlimit limit;
  if (getrlimit(RLIMIT_AS, &limit) == 0) bytes = fmin(bytes, (double)limit.rlim_cur);
  if (getrlimit(RLIMIT_DATA, &limit) == 0) bytes = fmin(bytes, (double)limit.rlim_cur);
  return bytes;
#endif
}
