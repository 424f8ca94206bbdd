#include "ops/images.h"

int64_t bdl_pixel_stride(const bdl_view *image) {
    const int64_t *n = image->shape, *step = image->strides;
    bdl_view pixels = {image->data, image->dtype, 3, {n[0], n[2], n[3]}, {step[0], step[2], step[3]}};
    if ((n[1] > 1 && step[1] != 1) || !bdl_reshape(&pixels, &pixels, 1, (int64_t[]){n[0] * n[2] * n[3]}))
        return 0;
    return pixels.shape[0] == 1 ? n[1] : pixels.strides[0] >= n[1] ? pixels.strides[0] : 0;
}

bdl_status bdl_make_channels_last(bdl_call *call, bdl_view *image, bool copies) {
    if (bdl_pixel_stride(image)) return BDL_OK;
    const int64_t *n = image->shape;
    bdl_view last = {
        NULL, image->dtype, 4, {n[0], n[1], n[2], n[3]}, {n[1] * n[2] * n[3], 1, n[1] * n[3], n[1]}};
    BDL_TRY(bdl_scratch(call, bdl_count(image), bdl_item_size(image->dtype), &last.data));
    if (copies) bdl_copy_view(call, &last, image);
    *image = last;
    return BDL_OK;
}

bdl_status bdl_make_nchw_or_nhwc(bdl_call *call, bdl_view *image, bool copies) {
    return bdl_is_contiguous(image) ? BDL_OK : bdl_make_channels_last(call, image, copies);
}

void bdl_write_back(bdl_call *call, const bdl_view *output, const bdl_view *result) {
    if (result->data != output->data) bdl_copy_view(call, output, result);
}
