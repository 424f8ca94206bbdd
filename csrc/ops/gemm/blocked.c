/* Threads share out blocks of the output, and no cut changes an element's bits. */
#include "ops/gemm/blocked.h"

enum {
    THIN = 4, /* with no more rows or columns than this, dot products beat transposing b */
    COLUMN_MULTIPLE = 16,
    BLOCK_NS = 2000000,  /* long products are cut finer, so that a late thread's share can be taken over */
    STREAMING_TERMS = 8, /* reading an element of a or b takes as long as this many multiply-adds */
};

static void multiply_blocks(void *argument, int64_t begin, int64_t end, int worker) {
    const bdl_blocked_product *job = argument;
    for (int64_t block = begin; block < end; block++) {
        const int64_t matrix = block / job->blocks_each;
        const int64_t place = block % job->blocks_each;
        const int64_t row = place % job->blocks_down * job->block_rows;
        const int64_t size = job->item_size;
        const int64_t column = place / job->blocks_down * job->block_columns;
        bdl_product part = job->whole;
        bdl_rows *const operands[] = {&part.out, &part.a, &part.b};
        for (int i = 0; matrix && i < 3; i++) {
            const int64_t *stride = job->batch_stride[i];
            const int64_t offset =
                matrix / job->inner_batch * stride[0] + matrix % job->inner_batch * stride[1];
            operands[i]->data = (char *)operands[i]->data + offset * size;
        }
        part.rows = bdl_smaller(part.rows - row, job->block_rows);
        part.columns = bdl_smaller(part.columns - column, job->block_columns);
        part.out.data = (char *)part.out.data + (row * part.out.stride + column) * size;
        part.a.data = (char *)part.a.data + row * part.a.stride * size;
        part.b.data = (char *)part.b.data + column * job->b_step * size;
        if (part.bias) part.bias = (const char *)part.bias + (part.bias_by_row ? row : column) * size;
        if (job->dot_products) {
            part.b.stride = job->b_step;
            job->dot_products(&part);
        } else {
            job->packing(&part, job->a_step, job->b_step, job->scratch + worker * job->scratch_bytes);
        }
    }
}

/* Cuts the output into squarish blocks, the same number for each worker, and returns how many. */
static int64_t plan_blocks(bdl_blocked_product *job, int workers, double nanoseconds) {
    const int64_t rows = job->whole.rows, columns = job->whole.columns;
    const int64_t wanted = workers == 1 ? 1 : workers * (nanoseconds > 2.0 * BLOCK_NS * workers ? 2 : 1);
    int64_t down = 1;
    int64_t across = bdl_divide_up(columns * job->item_size, BDL_BLOCK_ROW_BYTES);
    while (down * across < wanted || (down * across % workers && down * across < 4 * workers)) {
        if (rows / down > columns / across) down++;
        else across++;
    }
    job->block_rows = bdl_round_up(bdl_divide_up(rows, down), BDL_TILE_ROWS);
    job->block_columns = bdl_round_up(bdl_divide_up(columns, across), COLUMN_MULTIPLE);
    job->blocks_down = bdl_divide_up(rows, job->block_rows);
    return job->blocks_down * bdl_divide_up(columns, job->block_columns);
}

bdl_status bdl_multiply_in_blocks(bdl_call *call, bdl_blocked_product job, int64_t matrices,
                                  const bdl_view *out, const bdl_view *a, const bdl_view *b) {
    bdl_product *product = &job.whole;
    const int64_t m = product->rows = out->shape[0];
    const int64_t n = product->columns = out->shape[1];
    product->depth = a->shape[1];
    product->out = (bdl_rows){out->data, out->strides[0], NULL};
    product->a = (bdl_rows){a->data, a->strides[0], NULL};
    product->b = (bdl_rows){b->data, b->strides[0], NULL};
    job.a_step = bdl_column_step(a);
    job.b_step = bdl_column_step(b);
    job.item_size = bdl_item_size(call->dtype);
    const double terms = ((double)m * (double)n + STREAMING_TERMS * (double)(m + n)) * (double)product->depth;
    const double each = bdl_product_time(call, terms);
    const double nanoseconds = each * (double)matrices;
    const int workers = bdl_workers(call, nanoseconds);
    job.blocks_each = plan_blocks(&job, matrices >= 4 * workers ? 1 : workers, each);
    if (bdl_smaller(m, n) <= THIN && job.a_step == 1 && b->strides[0] == 1 && product->depth > THIN) {
        job.dot_products = BDL_KERNEL(call, multiply_transposed);
    } else {
        job.packing = BDL_KERNEL(call, pack_and_multiply);
        job.scratch_bytes = bdl_packing_bytes(job.block_columns, product->depth, (int)job.item_size);
        BDL_TRY(bdl_scratch(call, workers, job.scratch_bytes, (void **)&job.scratch));
    }
    bdl_parallel(call, matrices * job.blocks_each, nanoseconds, multiply_blocks, &job);
    return BDL_OK;
}
