/* The typed functions: their values, and the rules at the top of the header. */
#include "check.h"

static void test_elementwise(void) {
    const bdl_view *x = VECTOR(1, 4, 9), *y = VECTOR(2, 8, -3), *out = vector(3);
    OK(bdl_add(NULL, out, x, y));
    HOLDS(out, 3, 12, 6);
    OK(bdl_sub(NULL, out, x, y));
    HOLDS(out, -1, -4, 12);
    OK(bdl_cmul(NULL, out, x, y));
    HOLDS(out, 2, 32, -27);
    OK(bdl_cdiv(NULL, out, x, y));
    HOLDS(out, 0.5, 0.5, -3);
    OK(bdl_affine(NULL, out, x, 2, 1));
    HOLDS(out, 3, 9, 19);
    OK(bdl_fill(NULL, out, 1));
    OK(bdl_add_scaled(NULL, out, 2, x));
    HOLDS(out, 3, 9, 19);
    OK(bdl_addcmul(NULL, out, 0.5, x, y));
    HOLDS(out, 4, 25, 5.5);
    OK(bdl_addcdiv(NULL, out, 2, x, y));
    HOLDS(out, 5, 26, -0.5);
}

static void test_reductions(void) {
    const bdl_view *x = MATRIX(2, 3, 1, 2, 3, 4, -5, 6), *columns = VECTOR(10, 20, 30);
    double result;
    CHECK(bdl_sum(NULL, &result, x) == BDL_OK && result == 11);
    CHECK(bdl_dot(NULL, &result, x, x) == BDL_OK && result == 91);
    CHECK(bdl_max(NULL, &result, x) == BDL_OK && result == 6);
    CHECK(bdl_min(NULL, &result, x) == BDL_OK && result == -5);
    CHECK(bdl_max(NULL, &result, VECTOR(1, NAN, 2)) == BDL_OK && isnan(result));
    FAILS(bdl_max(NULL, &result, vector(0)), BDL_ERROR_VALUE, "empty");
    OK(bdl_sum_to(NULL, columns, 1, 2, x));
    HOLDS(columns, 20, 14, 48);
}

static void test_layouts(void) {
    const bdl_view *m = MATRIX(2, 2, 0, 1, 2, 3), *out = matrix(2, 2);
    OK(bdl_add(NULL, out, m, VECTOR(10, 20)));
    HOLDS(out, 10, 21, 12, 23);
    OK(bdl_add(NULL, out, transposed(m), VECTOR(10, 20, 30, 40)));
    HOLDS(out, 10, 22, 31, 43);
    OK(bdl_add(NULL, m, m, transposed(m)));
    HOLDS(m, 0, 3, 3, 6);

    const bdl_view *x = VECTOR(1, 2, 3, 4);
    const bdl_view backwards = {(char *)x->data + bdl_byte_count(x) / 4 * 3, dtype, 1, {4}, {-1}};
    OK(bdl_copy(NULL, x, &backwards));
    HOLDS(x, 4, 3, 2, 1);
    for (int size = 1; size < 70; size += 17) {
        const bdl_view *from = transposed(uniform(matrix(size, size + 3), 0, 1)),
                       *to = matrix(size + 3, size);
        CHECK(bdl_copy(NULL, to, from) == BDL_OK && same_bits(to, from));
    }
}

static void test_integers(void) {
    int32_t whole[4], divisors[] = {2, -1, 1, 0};
    const bdl_view x = bdl_vector(whole, BDL_INT32, 4), y = bdl_vector(divisors, BDL_INT32, 4);
    OK(bdl_copy(NULL, &x, VECTOR(-7.9, -1e30, 1e30, NAN)));
    CHECK(whole[0] == -7 && whole[1] == INT32_MIN && whole[2] == INT32_MAX && whole[3] == 0);
    FAILS(bdl_cdiv(NULL, &x, &x, &y), BDL_ERROR_ZERO_DIVISION, "division by zero");
    CHECK(whole[0] == -7);
    divisors[3] = 1;
    OK(bdl_cdiv(NULL, &x, &x, &y));
    CHECK(whole[0] == -3 && whole[1] == INT32_MIN);
    FAILS(bdl_exp(NULL, &x, &x), BDL_ERROR_TYPE, "needs float32 or float64");
    FAILS(bdl_add(NULL, vector(4), vector(4), &x), BDL_ERROR_TYPE, "one type");
}

static void test_refusals(void) {
    const bdl_view *out = VECTOR(1, 2, 3);
    void *data = out->data;
    const struct {
        bdl_view view;
        const char *cause;
    } bad[] = {
        {bdl_vector(NULL, dtype, 3), "has no data"},
        {bdl_vector((char *)data + 1, dtype, 1), "not aligned"},
        {bdl_vector(data, dtype, -1), "negative size"},
        {bdl_matrix(data, dtype, INT64_MAX, INT64_MAX), "too large"},
        {bdl_contiguous(data, dtype, 9, (int64_t[9]){0}), "8 dimensions"},
        {bdl_contiguous(data, dtype, 2, NULL), "exp: x came from bdl_contiguous with a NULL shape"},
        {{data, 7, 1, {3}, {1}}, "unknown element type"},
        {{data, dtype, 1, {3}, {INT64_MIN}}, "too large"},
        {bdl_vector(data, dtype, 2), "broadcasts"},
    };
    for (int i = 0; i < COUNT(bad); i++)
        FAILS(bdl_exp(NULL, out, &bad[i].view), BDL_ERROR_VALUE, bad[i].cause);
    for (int i = 2; i < 7; i++) CHECK(bdl_byte_count(&bad[i].view) == 0);
    FAILS(bdl_exp(NULL, out, NULL), BDL_ERROR_VALUE, "exp: x is NULL");
    FAILS(bdl_pow(NULL, NULL, out, 2), BDL_ERROR_VALUE, "pow: out is NULL");
    FAILS(bdl_addcmul(NULL, out, 1, out, NULL), BDL_ERROR_VALUE, "addcmul: y is NULL");
    FAILS(bdl_dot(NULL, NULL, out, out), BDL_ERROR_VALUE, "dot: result has no data");
    FAILS(bdl_fill(NULL, &(bdl_view){data, dtype, 1, {3}, {0}}, 0), BDL_ERROR_VALUE, "overlaps itself");
    FAILS(bdl_addmv(NULL, out, 0, 1, matrix(3, 2), vector(3)), BDL_ERROR_VALUE, "(3, 2)");
    HOLDS(out, 1, 2, 3);
}

static void test_uint8(void) {
    uint8_t *bytes = memcpy(guarded(6), (uint8_t[]){0, 1, 127, 128, 254, 255}, 6);
    const bdl_view x = bdl_matrix(bytes, BDL_UINT8, 2, 3), one = bdl_vector(bytes + 5, BDL_UINT8, 1);
    const bdl_view *out = vector(6);
    CHECK(bdl_byte_count(&x) == 6);
    for (bdl_dtype between = BDL_FLOAT32; between <= BDL_INT64; between++) {
        const bdl_view wide = bdl_vector(guarded(6 * 8), between, 6);
        CHECK(bdl_copy(NULL, &wide, transposed(&x)) == BDL_OK && bdl_copy(NULL, out, &wide) == BDL_OK);
        HOLDS(out, 0, 128, 1, 254, 127, 255);
    }
    OK(bdl_copy(NULL, out, &one));
    HOLDS(out, 255, 255, 255, 255, 255, 255);
    const bdl_view within = bdl_vector(memcpy(out->data, bytes, 6), BDL_UINT8, 6);
    OK(bdl_copy(NULL, out, &within));
    HOLDS(out, 0, 1, 127, 128, 254, 255);

    double total;
    FAILS(bdl_copy(NULL, &x, out), BDL_ERROR_TYPE, "copy: out is uint8");
    FAILS(bdl_fill(NULL, &x, 0), BDL_ERROR_TYPE, "fill: out is uint8");
    FAILS(bdl_add(NULL, &x, &x, &x), BDL_ERROR_TYPE, "is uint8");
    FAILS(bdl_sum(NULL, &total, &x), BDL_ERROR_TYPE, "sum: x is uint8");
}

void test_operations(void) {
    test_uint8();
    test_elementwise();
    test_reductions();
    test_layouts();
    test_integers();
    test_refusals();
}
