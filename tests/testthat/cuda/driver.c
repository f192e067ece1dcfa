/* The double's driver API, and the entry points through which the tests control it. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "double.h"

enum { OUT_OF_MEMORY = 2, NO_DEVICE = 100, ALIGNMENT = 256, LONGER_THAN_POLL_MICROSECONDS = 80000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Resource *resources;
static Address next_address = 0x7100000000000000;
static pid_t initialised_process;
static char primary_context;
static __thread void *current_context;

static double memory_bytes = 8e6, device_count = 1, supported_version = 13000, foreign_bytes;
static double failing_call, interrupting_call, call_count, used_bytes, peak_bytes, sent_bytes;
static char failed_function[64], violation[256];
double product_error;

/* `foreign_bytes` belong to another process, and cuMemGetInfo() does not know of them. */
void configure_double(const double *settings) {
  double *const variables[] = {&memory_bytes, &foreign_bytes,     &device_count, &supported_version,
                               &failing_call, &interrupting_call, &product_error};
  for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) *variables[i] = settings[i];
  call_count = peak_bytes = sent_bytes = 0;
  *failed_function = 0;
}

void get_double_state(double *counts, char **strings) {
  counts[0] = call_count;
  counts[1] = peak_bytes;
  counts[2] = sent_bytes;
  for (const Resource *resource = resources; resource; resource = resource->next) counts[3]++;
  strings[0] = failed_function;
  strings[1] = violation;
}

bool begin_call(const char *function) {
  pthread_mutex_lock(&lock);
  if (++call_count == interrupting_call) {
    raise(SIGINT);
    usleep(LONGER_THAN_POLL_MICROSECONDS);
  }
  if (call_count == failing_call) snprintf(failed_function, sizeof failed_function, "%s", function);
  return call_count == failing_call;
}

unsigned end_call(unsigned status) {
  pthread_mutex_unlock(&lock);
  return status;
}

unsigned report_violation(const char *function, const char *condition) {
  snprintf(violation, sizeof violation, "%s requires %s", function, condition);
  return end_call(INVALID_VALUE);
}

bool has_context(void) {
  return initialised_process == getpid() && current_context == &primary_context;
}

Resource *create_resource(Kind kind) {
  Resource *const resource = calloc(1, sizeof *resource);
  resource->kind = kind;
  resource->next = resources;
  return resources = resource;
}

Resource *find_handle(const void *handle, Kind kind) {
  for (Resource *resource = resources; resource; resource = resource->next)
    if (resource == handle && resource->kind == kind) return resource;
  return NULL;
}

static Resource *find_memory(Kind kind, Address address, size_t bytes) {
  for (Resource *memory = resources; memory; memory = memory->next)
    if (memory->kind == kind && address >= memory->address &&
        address + bytes <= memory->address + memory->bytes)
      return memory;
  return NULL;
}

void *resolve_range(Address address, size_t bytes) {
  const Resource *const memory = find_memory(DEVICE_MEMORY, address, bytes);
  return memory ? memory->data + (address - memory->address) : NULL;
}

unsigned enqueue_operation(Resource *stream, Operation operation) {
  Operation **last = &stream->queue;
  while (*last) last = &(*last)->next;
  *last = memcpy(malloc(sizeof operation), &operation, sizeof operation);
  return end_call(0);
}

static void drain_stream(Resource *stream) {
  while (stream->queue) {
    Operation *const operation = stream->queue;
    operation->run(operation);
    stream->queue = operation->next;
    free(operation->owned);
    free(operation);
  }
}

/* CUDA's calls may report an earlier, asynchronous error. So a call that releases a resource, waits
 * or sets the context takes effect even if it is to fail, and any leak is the package's. */
static unsigned destroy_resource(Resource *resource, bool is_failing) {
  for (Resource *stream = resources; stream; stream = stream->next) drain_stream(stream);
  Resource **link = &resources;
  while (*link != resource) link = &(*link)->next;
  *link = resource->next;
  if (resource->kind == DEVICE_MEMORY) used_bytes -= resource->bytes;
  free(resource->data);
  free(resource);
  return end_call(is_failing ? INJECTED_STATUS : 0);
}

unsigned destroy_handle(const char *function, const void *handle, Kind kind) {
  const bool is_failing = begin_call(function);
  REQUIRE(has_context() && find_handle(handle, kind));
  return destroy_resource(find_handle(handle, kind), is_failing);
}

static unsigned free_memory(const char *function, Kind kind, Address address) {
  const bool is_failing = begin_call(function);
  Resource *const memory = find_memory(kind, address, 1);
  REQUIRE(has_context() && memory && memory->address == address);
  return destroy_resource(memory, is_failing);
}

static Resource *create_memory(Kind kind, size_t bytes) {
  Resource *const memory = create_resource(kind);
  memory->bytes = bytes;
  memory->data = memset(malloc(bytes), 0xff, bytes);
  return memory;
}

unsigned cuGetErrorName(unsigned status, const char **name) {
  *name = status == NO_DEVICE       ? "CUDA_ERROR_NO_DEVICE"
          : status == OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY"
                                    : NULL;
  return *name ? 0 : INVALID_VALUE;
}

unsigned cuInit(unsigned flags) {
  BEGIN_WITHOUT_CONTEXT();
  REQUIRE(flags == 0 && (!initialised_process || initialised_process == getpid()));
  if (device_count > 0) initialised_process = getpid();
  return end_call(device_count > 0 ? 0 : NO_DEVICE);
}

unsigned cuDriverGetVersion(int *version) {
  BEGIN_WITHOUT_CONTEXT();
  *version = (int)supported_version;
  return end_call(0);
}

unsigned cuDeviceGet(int *device, int ordinal) {
  BEGIN_WITHOUT_CONTEXT();
  REQUIRE(initialised_process == getpid() && ordinal == 0);
  *device = 7;
  return end_call(0);
}

unsigned cuDeviceGetName(char *name, int length, int device) {
  BEGIN_WITHOUT_CONTEXT();
  REQUIRE(device == 7 && length > 0);
  snprintf(name, (size_t)length, "Test double");
  return end_call(0);
}

unsigned cuDevicePrimaryCtxRetain(struct CUctx_st **context, int device) {
  BEGIN_WITHOUT_CONTEXT();
  REQUIRE(device == 7);
  *context = (void *)&primary_context;
  return end_call(0);
}

unsigned cuCtxSetCurrent(struct CUctx_st *context) {
  const bool is_failing = begin_call(__func__);
  current_context = context;
  REQUIRE(has_context());
  return end_call(is_failing ? INJECTED_STATUS : 0);
}

unsigned cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes) {
  BEGIN();
  *free_bytes = (size_t)(memory_bytes - used_bytes);
  *total_bytes = (size_t)memory_bytes;
  return end_call(0);
}

unsigned cuMemAlloc_v2(Address *address, size_t bytes) {
  BEGIN();
  REQUIRE(bytes > 0);
  if (used_bytes + foreign_bytes + bytes > memory_bytes) return end_call(OUT_OF_MEMORY);
  used_bytes += bytes;
  if (used_bytes > peak_bytes) peak_bytes = used_bytes;
  *address = create_memory(DEVICE_MEMORY, bytes)->address = next_address;
  next_address += (bytes / ALIGNMENT + 2) * ALIGNMENT;
  return end_call(0);
}

unsigned cuMemFree_v2(Address address) {
  return free_memory(__func__, DEVICE_MEMORY, address);
}

unsigned cuMemAllocHost_v2(void **pointer, size_t bytes) {
  BEGIN();
  REQUIRE(bytes > 0);
  Resource *const memory = create_memory(PINNED_MEMORY, bytes);
  memory->address = (uintptr_t)(*pointer = memory->data);
  return end_call(0);
}

unsigned cuMemFreeHost(void *pointer) {
  return free_memory(__func__, PINNED_MEMORY, (uintptr_t)pointer);
}

static void run_copy(const Operation *copy) {
  memcpy(copy->c, copy->a, copy->bytes);
}

/* Pageable memory is read before the call returns, and page-locked memory when the copy runs. */
unsigned cuMemcpyHtoDAsync_v2(Address destination, const void *source, size_t bytes,
                              struct CUstream_st *stream) {
  BEGIN();
  Operation copy = {run_copy, (void *)source, .c = resolve_range(destination, bytes),
                    .bytes = bytes};
  REQUIRE(bytes > 0 && copy.c && find_handle(stream, STREAM));
  if (find_memory(PINNED_MEMORY, (uintptr_t)source, 1)) {
    REQUIRE(find_memory(PINNED_MEMORY, (uintptr_t)source, bytes));
  } else {
    copy.a = copy.owned = memcpy(malloc(bytes), source, bytes);
  }
  sent_bytes += bytes;
  return enqueue_operation(find_handle(stream, STREAM), copy);
}

unsigned cuMemcpyDtoHAsync_v2(void *destination, Address source, size_t bytes,
                              struct CUstream_st *stream) {
  BEGIN();
  const Operation copy = {run_copy, resolve_range(source, bytes), .c = destination, .bytes = bytes};
  REQUIRE(bytes > 0 && copy.a && find_handle(stream, STREAM));
  REQUIRE(find_memory(PINNED_MEMORY, (uintptr_t)destination, bytes));
  return enqueue_operation(find_handle(stream, STREAM), copy);
}

unsigned cuStreamCreate(struct CUstream_st **stream, unsigned flags) {
  BEGIN();
  REQUIRE(flags <= 1);
  *stream = (void *)create_resource(STREAM);
  return end_call(0);
}

unsigned cuStreamSynchronize(struct CUstream_st *stream) {
  const bool is_failing = begin_call(__func__);
  REQUIRE(has_context() && find_handle(stream, STREAM));
  drain_stream(find_handle(stream, STREAM));
  return end_call(is_failing ? INJECTED_STATUS : 0);
}

unsigned cuStreamDestroy_v2(struct CUstream_st *stream) {
  return destroy_handle(__func__, stream, STREAM);
}
