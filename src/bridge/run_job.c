/* Runs a body as a job, and ends the job whether the body returns, fails or is interrupted. */
#include <R_ext/Utils.h>
#include <setjmp.h>
#include <string.h>

#include "bridge/entries.h"
#include "convert/values.h"
#include "core/job.h"
#include "cuda/device.h"

typedef struct {
  SEXP (*body)(SEXP);
  SEXP args, result;
  Job *job;
  CudaError *device_error; /* NULL unless the job runs on a GPU */
} Call;

typedef struct {
  SEXP settings;
  SEXP jump; /* where R was going when a poll was interrupted */
  double fraction_done;
  CudaError device_error;
} Session;

static SEXP run_poll(void *data) {
  const Session *const session = data;
  R_CheckUserInterrupt();
  if (!is_given(session->settings, "progress")) return R_NilValue;
  SEXP fraction = PROTECT(Rf_ScalarReal(session->fraction_done));
  Rf_eval(PROTECT(Rf_lang2(field(session->settings, "progress"), fraction)), R_BaseEnv);
  UNPROTECT(2);
  return R_NilValue;
}

static void suspend_jump(void *escape, Rboolean jumped) {
  if (jumped) longjmp(*(jmp_buf *)escape, 1);
}

/* Other threads may be using the job, so a jump is suspended until they have stopped. */
static bool poll_r(void *data, double fraction_done) {
  Session *const session = data;
  jmp_buf escape;
  session->fraction_done = fraction_done;
  if (setjmp(escape) != 0) return false;
  R_UnwindProtect(run_poll, session, suspend_jump, &escape, session->jump);
  return true;
}

static void fail_in_r(void *data, Failure failure, double detail) {
  const Session *const session = data;
  if (failure == FAILURE_CANCELLED) R_ContinueUnwind(session->jump);
  static const char *const KINDS[] = {
      [FAILURE_MEMORY] = "memory", [FAILURE_NUMERIC] = "numeric", [FAILURE_DEVICE] = "device"};
  SEXP kind = PROTECT(Rf_mkString(KINDS[failure]));
  SEXP value = PROTECT(failure == FAILURE_DEVICE ? Rf_mkString(session->device_error.message)
                                                 : Rf_ScalarReal(detail));
  Rf_eval(PROTECT(Rf_lang3(field(session->settings, "fail"), kind, value)), R_BaseEnv);
  UNPROTECT(3);
}

/* R_UnwindProtect() would keep a reference to the result, so that R copies it at the first change.
 * Nothing allocates between here and the return to R. */
static SEXP run_body(void *data) {
  Call *const call = data;
  if (call->device_error) call->job->device = cuda_create_device(call->device_error);
  call->result = call->body(call->args);
  return R_NilValue;
}

static void end_job(void *job, Rboolean jumped) {
  (void)jumped;
  job_end(job);
}

/* `switches` is a list of TRUE or FALSE, named by fast routes. */
static Routes as_routes(SEXP switches) {
  Routes routes = {{SWITCH_UNSET}, {0}};
  for (int i = 0; i < Rf_length(switches); i++) {
    const char *const name = CHAR(STRING_ELT(Rf_getAttrib(switches, R_NamesSymbol), i));
    int route = 0;
    while (route < FAST_ROUTE_COUNT && strcmp(ROUTE_NAMES[route], name) != 0) route++;
    if (route == FAST_ROUTE_COUNT) refuse_field(name, "names no fast route");
    routes.switches[route] = flag_field(switches, name) ? SWITCH_ON : SWITCH_OFF;
  }
  return routes;
}

SEXP run_job(SEXP (*body)(SEXP), SEXP args, SEXP settings) {
  if (inside_task())
    Rf_error("manyridge cannot be called by a handler while its threads are running.");
  Session session = {settings, PROTECT(R_MakeUnwindCont()), 0, {""}};
  Job job = {.host = {poll_r, fail_in_r, &session},
             .memory = real_field(settings, "memory"),
             .threads = int_field(settings, "threads"),
             .cores = int_field(settings, "cores"),
             .is_single = flag_field(settings, "is_single"),
             .routes = as_routes(field(settings, "switches"))};
  Call call = {body, args, R_NilValue, &job,
               flag_field(settings, "is_cuda") ? &session.device_error : NULL};
  SEXP token = PROTECT(R_MakeUnwindCont());
  job_begin(&job);
  R_UnwindProtect(run_body, &call, end_job, &job, token);
  /* A finalizer can only record a failed call. */
  if (*session.device_error.message) fail_in_r(&session, FAILURE_DEVICE, 0);
  UNPROTECT(2);
  return call.result;
}
