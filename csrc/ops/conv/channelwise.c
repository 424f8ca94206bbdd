#include "ops/conv/channelwise.h"

typedef struct {
    bdl_channelwise all;
    bdl_channelwise_kernel *kernel;
} rows_job;

static void reduce_rows(void *argument, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const rows_job *job = argument;
    job->kernel(&job->all, begin, end);
}

bdl_status bdl_run_channelwise(bdl_call *call, bdl_channelwise_kernel *kernel, bdl_channelwise job,
                               const bdl_view *y, const bdl_view *x, const bdl_view *addend) {
    enum { TAP_COST = 25 };
    bdl_view out = *y, image = *x;
    BDL_TRY(bdl_make_channels_last(call, &image, true));
    BDL_TRY(bdl_make_channels_last(call, &out, false));
    if (addend) {
        bdl_view added = *addend;
        BDL_TRY(bdl_make_channels_last(call, &added, true));
        job.epilogue.addend = added.data;
        job.epilogue.addend_stride = bdl_pixel_stride(&added);
    }
    job.channels = y->shape[1];
    job.image = image.data;
    job.pixel_stride = bdl_pixel_stride(&image);
    job.epilogue.out = out.data;
    job.epilogue.out_stride = bdl_pixel_stride(&out);
    const double taps = (double)job.down.kernel * (double)job.across.kernel;
    bdl_parallel(call, y->shape[0] * y->shape[2], bdl_estimate(call, bdl_count(y), 0, TAP_COST) * (taps + 4),
                 reduce_rows, &(rows_job){job, kernel});
    bdl_write_back(call, y, &out);
    return BDL_OK;
}
