/* Each block of the result is a task, which sums over blocks of the inner dimension on the GPU. */
#include <math.h>

#include "core/tasks.h"
#include "cuda/operations.h"

/* A narrower block would leave most of the GPU idle. */
enum { MIN_BLOCK_WIDTH = 256 };

/* Blocks of the result are at most `height` by `width`, and take `depth` terms at a time. */
typedef struct {
  Gpu *gpu;
  const Multiplication *whole;
  int height, width, depth;
} Blocks;

/* `block` with the address and stride of its copy on the device. */
static Operand send_block(Lane *lane, Operand block, size_t entry_bytes, Slot slot) {
  if (block.uploaded) return block;
  lane_send(lane, (Transfer){block, entry_bytes, false}, lane_get_slot(lane, slot));
  return (Operand){NULL, block.rows, block.cols, block.rows, lane_get_slot(lane, slot)};
}

static CudaEnum get_cublas_op(Op op) {
  return op == PLAIN ? NV_CUBLAS_OP_N : NV_CUBLAS_OP_T;
}

/* Queues `m`, whose `a` and `b` are on the device, with SLOT_C in place of its `c`. */
static void queue_product(const Lane *lane, const Multiplication *m) {
  const CudaEnum op_a = get_cublas_op(m->op_a), op_b = get_cublas_op(m->op_b);
  const int rows = m->c.rows, cols = m->c.cols, inner = get_inner_length(m);
  const void *const a = m->a.uploaded, *const b = m->b.uploaded;
  void *const c = lane_get_slot(lane, SLOT_C);
  const float factor = (float)m->factor, keep = (float)m->keep;
  if (m->is_single)
    CUDA_CALL(lane->error, cublasSgemm, lane->blas, op_a, op_b, rows, cols, inner, &factor, a,
              m->a.stride, b, m->b.stride, &keep, c, rows);
  else
    CUDA_CALL(lane->error, cublasDgemm, lane->blas, op_a, op_b, rows, cols, inner, &m->factor, a,
              m->a.stride, b, m->b.stride, &m->keep, c, rows);
}

static void multiply_block(void *context, int item) {
  const Blocks *const blocks = context;
  const Multiplication *const m = blocks->whole;
  const int row_blocks = piece_count(m->c.rows, blocks->height), inner = get_inner_length(m);
  const int row = item % row_blocks * blocks->height, col = item / row_blocks * blocks->width;
  if (m->is_symmetric && row < col) return;
  const bool is_diagonal = m->is_symmetric && row == col;
  const size_t bytes = get_entry_bytes(m);
  Multiplication part = *m;
  part.c = operand_block(m->c, PLAIN, bytes, row, col, min_int(blocks->height, m->c.rows - row),
                         min_int(blocks->width, m->c.cols - col));
  Lane *const lane = gpu_get_lane(blocks->gpu);
  for (int first = 0; first < inner; first += blocks->depth) {
    if (first > 0) checkpoint();
    const int depth = min_int(blocks->depth, inner - first);
    const Operand a = operand_block(m->a, m->op_a, bytes, row, first, part.c.rows, depth);
    const Operand b = operand_block(m->b, m->op_b, bytes, first, col, depth, part.c.cols);
    part.a = send_block(lane, a, bytes, SLOT_A);
    part.b = is_diagonal ? part.a : send_block(lane, b, bytes, SLOT_B);
    part.keep = first > 0;
    queue_product(lane, &part);
    /* An interrupt then waits for one product, and frees no memory that the GPU is reading. */
    if (depth < inner - first) lane_synchronize(lane);
  }
  lane_receive(lane, lane_get_slot(lane, SLOT_C), m->keep, (Transfer){part.c, bytes, is_diagonal});
}

void gpu_multiply(Device *device, const Multiplication *m) {
  const Lane *const lane = gpu_get_lane((Gpu *)device);
  const int slot_entries = (int)(lane->slot_bytes / get_entry_bytes(m));
  const int staging_entries = (int)(lane->staging_bytes / get_entry_bytes(m));
  const int side = (int)sqrt(slot_entries), rows = m->c.rows, cols = m->c.cols;
  const int height = even_size(rows, side), inner = get_inner_length(m);
  /* Threads share the copying by columns, unless that mostly repeats the copying of `a`. */
  const int min_width = max_int(MIN_BLOCK_WIDTH, m->a.uploaded ? 0 : height);
  const int max_width = min_int(side, max_int(min_width, piece_count(cols, task_workers())));
  const int width = m->is_symmetric ? height : even_size(cols, max_width);
  const int max_depth = min_int(slot_entries / max_int(height, width), staging_entries);
  Blocks blocks = {(Gpu *)device, m, height, width, even_size(inner, max_depth)};
  run_tasks(multiply_block, &blocks, piece_count(rows, height) * piece_count(cols, width),
            2.0 * rows * cols * inner);
}
