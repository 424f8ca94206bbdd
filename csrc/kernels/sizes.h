/* Arithmetic on sizes. */
#pragma once

#include <stdint.h>

static inline int64_t bdl_smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t bdl_larger(int64_t a, int64_t b) { return a > b ? a : b; }

/* x / divisor, rounded up, for x > -divisor. */
static inline int64_t bdl_divide_up(int64_t x, int64_t divisor) { return (x + divisor - 1) / divisor; }
static inline int64_t bdl_round_up(int64_t x, int64_t unit) { return bdl_divide_up(x, unit) * unit; }

/* The size of the fewest equal parts, none larger than `most` (or than 1), that hold a positive `total`. */
static inline int64_t bdl_even_part(int64_t total, int64_t most) {
    return total <= most ? total : bdl_divide_up(total, bdl_divide_up(total, bdl_larger(most, 1)));
}

/* Takes the lowest digit, in this base, off a block's number. */
static inline int64_t bdl_take_digit(int64_t *number, int64_t base) {
    if (base == 1) return 0;
    const int64_t digit = *number % base;
    *number /= base;
    return digit;
}
