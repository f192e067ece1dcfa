#include "core/tasks.h"

#include <math.h>
#include <setjmp.h>

#include "core/blas_library.h"
#include "core/blas_threads.h"
#include "core/counts.h"
#include "core/scratch.h"

/* Below these, waking a thread costs more than it saves. */
static const double MIN_TASK_WORK = 2e7;
static const double MIN_LOOP_WORK = 5e5;
/* The least work that is worth any tasks is worth so many. */
enum { MIN_PIECES = 4 };

typedef struct {
  Task task;
  void *context;
  int count, next, failed;
  Failure failure;
  double detail;
  int runners;     /* how many threads may take tasks at once */
  TaskShare share; /* of each task */
} Queue;

/* A thread's innermost loop over a queue. */
typedef struct {
  Queue *queue;
  jmp_buf exit;
} Runner;

static Runner *runners[MAX_WORKERS];

TaskShare get_task_share(void) {
  return inside_task() ? runners[worker_id()]->queue->share : (TaskShare){job_workers(), 1};
}

int task_workers(void) {
  return get_task_share().workers;
}

bool worth_tasks(double work) {
  return work * blas_slowness() >= MIN_TASK_WORK;
}

int sharing_workers(double work) {
  if (!inside_task() && job_blas_threads() > 1) return 1;
  const double most = MIN_PIECES * work * blas_slowness() / MIN_TASK_WORK;
  return worth_tasks(work) ? (int)fmin(task_workers(), most) : 1;
}

/* R cannot be called from a worker, so the failure is noted and raised once all have stopped. */
static void leave_task(void *context, Failure failure, double detail) {
  (void)context;
  Runner *const runner = runners[worker_id()];
#pragma omp critical(manyridge_queue)
  {
    runner->queue->failed = 1;
    runner->queue->failure = failure;
    runner->queue->detail = detail;
  }
  longjmp(runner->exit, 1);
}

static int take_item(Queue *queue) {
  int item = -1;
#pragma omp critical(manyridge_queue)
  if (!queue->failed && queue->next < queue->count) item = queue->next++;
  return item;
}

static void run_item(const Queue *queue, int item) {
  void *const mark = scratch_mark();
  queue->task(queue->context, item);
  scratch_release(mark);
  checkpoint();
}

static void take_tasks(Queue *queue) {
  Runner runner = {.queue = queue}, *const outer_runner = runners[worker_id()];
  Pool *const outer_pool = scratch_enter(NULL);
  void *const mark = scratch_mark();
  runners[worker_id()] = &runner;
  blas_enter_worker();
  if (setjmp(runner.exit) == 0) {
    for (int item = take_item(queue); item >= 0; item = take_item(queue)) run_item(queue, item);
  }
  runners[worker_id()] = outer_runner;
  scratch_enter(NULL);
  scratch_release(mark);
  scratch_enter(outer_pool);
}

/* Any idle thread of the team may join in. One that waits here runs only these OpenMP tasks, since
 * they are tied, so its scratch memory stays a stack. */
static void offer_tasks(Queue *queue) {
  for (int runner = 1; runner < queue->runners; runner++) {
#pragma omp task
    take_tasks(queue);
  }
  take_tasks(queue);
#pragma omp taskwait
}

static void start_team(Queue *queue, int threads) {
  const FailureHandler outer = swap_failure_handler((FailureHandler){leave_task, NULL});
  set_running_workers(threads);
#pragma omp parallel num_threads(threads)
  if (worker_id() < queue->runners) take_tasks(queue);
  set_running_workers(1);
  swap_failure_handler(outer);
}

/* At most `limit` tasks run at once, on a team of `threads`. */
static void run_queue(Queue queue, int limit, int threads, double work) {
  queue.runners = min_int(min_int(limit, threads), queue.count);
  if (queue.runners <= 1) {
    for (int item = 0; item < queue.count; item++) run_item(&queue, item);
    return;
  }
  /* The spare threads are woken only if the tasks are large enough to divide again. */
  const bool divides = worth_tasks(work / queue.count / MIN_PIECES);
  const TaskShare outer = get_task_share();
  queue.share = (TaskShare){divides ? piece_count(outer.workers, queue.runners) : 1,
                            outer.memory / min_int(queue.runners, outer.workers)};
  if (inside_task())
    offer_tasks(&queue);
  else
    start_team(&queue, divides ? threads : queue.runners);
  if (queue.failed) fail(queue.failure, queue.detail);
}

void run_limited_tasks(Task task, void *context, int count, double work, int limit) {
  const Queue queue = {.task = task, .context = context, .count = count};
  run_queue(queue, worth_tasks(work) ? limit : 1, inside_task() ? running_workers() : job_workers(),
            work);
}

void run_tasks(Task task, void *context, int count, double work) {
  run_limited_tasks(task, context, count, work, MAX_WORKERS);
}

void run_loops(Task task, void *context, int count, double work) {
  const Queue queue = {.task = task, .context = context, .count = count};
#ifdef _OPENMP
  const int threads = inside_task() ? task_workers() : job_threads();
#else
  const int threads = 1;
#endif
  run_queue(queue, (int)fmin(MAX_WORKERS, 1 + work / MIN_LOOP_WORK), threads, 0);
}

typedef struct {
  Slice slice;
  void *context;
  int length, piece;
} Slices;

static void run_slice(void *context, int item) {
  const Slices *const s = context;
  s->slice(s->context, item * s->piece, min_int(s->piece, s->length - item * s->piece));
}

void run_slices(Slice slice, void *context, int length, double work) {
  Slices slices = {slice, context, length, piece_count(length, sharing_workers(work))};
  run_tasks(run_slice, &slices, piece_count(length, slices.piece), work);
}
