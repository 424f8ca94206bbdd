#include "ops/conv/windows.h"

#define LONGEST_WINDOW (1 << 24) /* places in a window are exact in float32 */

static bdl_status read_axis(const bdl_call *call, const double *scalar, bdl_axis *axis) {
    static const char *const NAMES[] = {"kernel's size", "stride", "padding", "padding"};
    int64_t *const fields[] = {&axis->kernel, &axis->stride, &axis->before, &axis->after};
    for (int i = 0; i < 4; i++) {
        const int least = i < 2;
        if (!(scalar[i] >= least && scalar[i] <= LONGEST_WINDOW) || scalar[i] != (int)scalar[i])
            return bdl_fail(call, BDL_ERROR_VALUE, "the %s must be a whole number from %d to %d, not %.10g",
                            NAMES[i], least, LONGEST_WINDOW, scalar[i]);
        *fields[i] = (int)scalar[i];
    }
    return BDL_OK;
}

static bool count_fits(const bdl_axis *axis, bool may_overhang) {
    const int64_t room = axis->before + axis->size + axis->after - axis->kernel;
    const int64_t whole = room < 0 ? 0 : bdl_strides_in(axis, room) + 1;
    return axis->size > 0 && axis->count > 0 &&
           (axis->count == whole || (may_overhang && axis->count == whole + 1));
}

bdl_status bdl_read_windows(const bdl_call *call, const bdl_view *image, const bdl_view *windows,
                            bool may_overhang, bdl_axis *down, bdl_axis *across) {
    bool fits = image->ndim >= 2 && windows->ndim == image->ndim;
    for (int i = 0; i < 2 && fits; i++) {
        bdl_axis *axis = i == 0 ? down : across;
        BDL_TRY(read_axis(call, call->scalar + 4 * i, axis));
        axis->size = image->shape[image->ndim - 2 + i];
        axis->count = windows->shape[image->ndim - 2 + i];
        fits = count_fits(axis, may_overhang);
    }
    if (fits) return BDL_OK;
    return bdl_fail(call, BDL_ERROR_VALUE, "the windows of an image of shape %s don't make shape %s",
                    bdl_shape_text(image).text, bdl_shape_text(windows).text);
}
