#include "kernels/conv/im2col.h"

#include "kernels/lanes.h"

/* Copies one vector's width of `lines` lines, in every channel and sample. */
INLINE void copy_strip(const bdl_im2col *job, real *to, const real *from, int64_t lines, int64_t step,
                       int64_t lanes) {
    const int64_t line = bdl_line_length(job);
    const int64_t row = job->down.stride * job->across.size;
    const int64_t to_channel = job->across.kernel * bdl_panel_length(job);
    const int64_t from_channel = job->down.size * job->across.size;
    const int64_t apart = job->sample_stride;
    const int64_t channels = job->channels;
    const int64_t samples = job->samples;
    const int64_t across = job->across.count;
    for (int64_t channel = 0; channel < channels; channel++, to += to_channel, from += from_channel)
        for (int64_t sample = 0; sample < samples; sample++)
            _Pragma("GCC unroll 4") for (int64_t i = 0; i < lines; i++) {
                real *target = to + sample * across + i * line;
                const real *origin = from + sample * apart + i * row;
                if (step == 1) memcpy(target, origin, (size_t)lanes * sizeof(real));
                else store_lanes(target, load_every(origin, step, lanes), lanes);
            }
}

/* Adjacent elements move in whole registers, the last overlapping if need be: masked stores are slower. */
static void copy_adjacent(const bdl_im2col *job, real *to, const real *from, int64_t lines, int64_t count) {
    for (int64_t done = 0, width; done < count; done += width) {
        for (width = LANES; width > count || width >= 2 * (count - done);) width /= 2;
        done = bdl_smaller(done, count - width);
        if (width == LANES) copy_strip(job, to + done, from + done, lines, 1, LANES);
        else if (LANES > 8 && width == 8) copy_strip(job, to + done, from + done, lines, 1, 8);
        else if (LANES > 4 && width == 4) copy_strip(job, to + done, from + done, lines, 1, 4);
        else if (LANES > 2 && width == 2) copy_strip(job, to + done, from + done, lines, 1, 2);
        else copy_strip(job, to + done, from + done, lines, 1, 1);
    }
}

static void copy_lines(const bdl_im2col *job, real *to, const real *from, int64_t lines, int64_t count) {
    const int64_t step = job->across.stride;
    if (step == 1) {
        copy_adjacent(job, to, from, lines, count);
        return;
    }
    for (; count > 0; count -= LANES, to += LANES, from += LANES * step) {
        if (step == 2 && count >= LANES) copy_strip(job, to, from, lines, 2, LANES);
        else if (step == 2 && count > LANES / 2) copy_strip(job, to, from, lines, 2, count);
        else if (step == 2) copy_strip(job, to, from, lines, 2, bdl_smaller(count, LANES / 2));
        else copy_strip(job, to, from, lines, step, bdl_smaller(count, LANES));
    }
}

void KERNEL(im2col)(const bdl_im2col *job) {
    const bdl_axis *down = &job->down, *across = &job->across;
    const int64_t lines = bdl_group_lines(job);
    const int64_t line = bdl_line_length(job);
    const int64_t panel = bdl_panel_length(job);
    if (down->before || down->after || across->before || across->after)
        memset(job->panels, 0, (size_t)(job->channels * across->kernel * panel) * sizeof(real));
    for (int64_t group = 0; group < bdl_line_groups(job); group++) {
        const int64_t top = job->first_window * down->stride + group - down->before;
        const bdl_range rows = bdl_steps_inside(down, top, lines);
        for (int64_t column = 0; column < across->kernel && rows.begin < rows.end; column++) {
            const int64_t left = column - across->before;
            const bdl_range windows = bdl_steps_inside(across, left, across->count);
            const int64_t y = top + rows.begin * down->stride;
            const int64_t x = left + windows.begin * across->stride;
            if (windows.begin == windows.end) continue;
            real *to = (real *)job->panels + column * panel + (group * lines + rows.begin) * line;
            copy_lines(job, to + windows.begin, (real *)job->image + y * across->size + x,
                       rows.end - rows.begin, windows.end - windows.begin);
        }
    }
}

enum { ROWS_AT_ONCE = 32 };

/* Image rows, a vertical stride apart, that are summed together. Only the first `lines` lie in any window. */
typedef struct {
    real *image;
    const real *panel;
    int64_t rows, lines;
    real bias;
} row_set;

/* sums[i] gets the elements x, x + stride, ... of image row i: the bias plus each kernel column's share. */
INLINE void sum_columns(vec *restrict sums, const bdl_im2col *job, const row_set *set, int64_t x) {
    const bdl_axis *across = &job->across;
    const int64_t line = bdl_line_length(job), panel = bdl_panel_length(job);
    for (int64_t i = 0; i < set->rows; i++) sums[i] = splat(set->bias);
    int64_t window = bdl_strides_in(across, x + across->before);
    int64_t column = x + across->before - window * across->stride;
    for (; column < across->kernel && window > -LANES; column += across->stride, window--) {
        if (window >= across->count) continue;
        const mask inside = first_lanes(across->count - window) & ~first_lanes(-window);
        const real *from = set->panel + column * panel + window;
        _Pragma("GCC unroll 4") for (int64_t i = 0; i < set->lines; i++)
            sums[i] += choose(inside, load(from + i * line), splat(0));
    }
}

static void col2im_rows(const bdl_im2col *job, const row_set *set) {
    const int64_t width = job->across.size;
    const int64_t step = job->across.stride;
    const int64_t row = job->down.stride * width;
    vec sums[ROWS_AT_ONCE], odd_sums[ROWS_AT_ONCE];
    for (int64_t x = 0; x < width; x += step * LANES) {
        const int64_t count = bdl_smaller(width - x, step * LANES);
        real *to = set->image + x;
        if (step == 1) {
            sum_columns(sums, job, set, x);
            for (int64_t i = 0; i < set->rows; i++) store_lanes(to + i * row, sums[i], count);
        } else if (step == 2) {
            sum_columns(sums, job, set, x);
            sum_columns(odd_sums, job, set, x + 1);
            for (int64_t i = 0; i < set->rows; i++) store_pairs(to + i * row, sums[i], odd_sums[i], count);
        } else {
            for (int64_t first = 0; first < step && first < count; first++) {
                sum_columns(sums, job, set, x + first);
                for (int64_t i = 0; i < set->rows; i++)
                    for (int64_t lane = 0; first + lane * step < count; lane++)
                        to[i * row + first + lane * step] = sums[i][lane];
            }
        }
    }
}

void KERNEL(col2im)(const bdl_im2col *job) {
    const bdl_axis *down = &job->down, *across = &job->across;
    const int64_t lines = bdl_group_lines(job);
    const int64_t line = bdl_line_length(job);
    const int64_t panel = bdl_panel_length(job);
    for (int64_t top = 0; top < down->stride && top < down->size; top++) {
        for (int64_t y = top; y < down->size; y += ROWS_AT_ONCE * down->stride) {
            const int64_t first_line = bdl_strides_in(down, y + down->before);
            const int64_t group = y + down->before - first_line * down->stride;
            row_set set = {.rows = bdl_steps_inside(down, y, ROWS_AT_ONCE).end};
            if (group < down->kernel) set.lines = bdl_smaller(set.rows, lines - first_line);
            const int64_t start = set.lines > 0 ? (group * lines + first_line) * line : 0;
            for (int64_t channel = 0; channel < job->channels; channel++) {
                if (job->bias) set.bias = ((const real *)job->bias)[channel];
                real *image = (real *)job->image + (channel * down->size + y) * across->size;
                const real *panels = (real *)job->panels + channel * across->kernel * panel + start;
                for (int64_t sample = 0; sample < job->samples; sample++) {
                    set.image = image + sample * job->sample_stride;
                    set.panel = panels + sample * across->count;
                    col2im_rows(job, &set);
                }
            }
        }
    }
}
