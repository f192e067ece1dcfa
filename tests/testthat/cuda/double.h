/* A test double of NVIDIA's driver library, cuBLAS and cuSOLVER, in one shared object.
 *
 * Device addresses are not mapped on the host, and new memory holds NaN. Queued work runs as late
 * as CUDA allows: when its stream is synchronised, or memory is freed. One lock serialises all
 * calls. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct CUctx_st;
struct CUstream_st;
struct cublasContext;
struct cusolverDnContext;
struct cusolverDnParams;

typedef unsigned long long Address;
typedef enum { DEVICE_MEMORY, PINNED_MEMORY, STREAM, BLAS_HANDLE, SOLVER_HANDLE, PARAMETERS } Kind;

/* Its arguments are host pointers. `owned` is freed once it has run. */
typedef struct Operation {
  void (*run)(const struct Operation *);
  void *a, *b, *c, *owned;
  size_t bytes;
  int op_a, op_b, m, n, k, lda, ldb, ldc;
  double alpha, beta;
  struct Operation *next;
} Operation;

/* A handle is the address of its Resource. */
typedef struct Resource {
  Kind kind;
  Address address;
  char *data;
  size_t bytes;
  struct Resource *stream; /* of a library's handle */
  Operation *queue;        /* of a stream */
  struct Resource *next;
} Resource;

enum { INVALID_VALUE = 1, INJECTED_STATUS = 999 };
extern double product_error;

/* Takes the lock, and returns whether this call is to fail. */
bool begin_call(const char *function);
/* Releases the lock, and returns `status`. */
unsigned end_call(unsigned status);
unsigned report_violation(const char *function, const char *condition);
bool has_context(void);

#define REQUIRE(condition)                                                                         \
  if (!(condition)) return report_violation(__func__, #condition)
#define BEGIN_WITHOUT_CONTEXT()                                                                    \
  if (begin_call(__func__)) return end_call(INJECTED_STATUS)
#define BEGIN()                                                                                    \
  BEGIN_WITHOUT_CONTEXT();                                                                         \
  REQUIRE(has_context())

Resource *create_resource(Kind kind);
/* NULL unless `handle` is live and of that kind. */
Resource *find_handle(const void *handle, Kind kind);
/* The whole call that destroys a handle. */
unsigned destroy_handle(const char *function, const void *handle, Kind kind);
/* The host's copy of a range of device memory, or NULL unless it lies within one allocation. */
void *resolve_range(Address address, size_t bytes);
unsigned enqueue_operation(Resource *stream, Operation operation);
