/* Forward and backward of Add, Power, CDivTable and GaussianSampler. */
#include "check.h"

static void test_add(void) {
    const bdl_view *x = MATRIX(2, 2, 1, 2, 3, 4), *out = matrix(2, 2), *grad_bias = VECTOR(100, 200);
    OK(bdl_add_forward(NULL, out, x, VECTOR(10, 20)));
    HOLDS(out, 11, 22, 13, 24);
    OK(bdl_add_backward(NULL, out, grad_bias, x, 0.5));
    HOLDS(out, 1, 2, 3, 4);
    HOLDS(grad_bias, 102, 203);
    FAILS(bdl_add_forward(NULL, out, x, vector(3)), BDL_ERROR_VALUE, "expected 3 elements");
}

static void test_power(void) {
    const bdl_view *x = VECTOR(-0.5, 0.5), *out = vector(2);
    OK(bdl_power_forward(NULL, out, x, 3, 2, 1));
    HOLDS(out, 0, 8);
    OK(bdl_power_backward(NULL, out, x, VECTOR(1, 10), 3, 2, 1));
    HOLDS(out, 0, 240);
}

static void test_cdiv_table(void) {
    const bdl_view *a = MATRIX(2, 2, 2, 4, 6, 8), *b = VECTOR(1, 2), *out = matrix(2, 2), *grad_b = vector(2);
    OK(bdl_cdiv_table_forward(NULL, out, a, b));
    HOLDS(out, 2, 2, 6, 4);
    OK(bdl_cdiv_table_backward(NULL, out, grad_b, a, b, MATRIX(2, 2, 1, 1, 1, 1)));
    HOLDS(out, 1, 0.5, 1, 0.5);
    HOLDS(grad_b, -8, -3);
}

static void test_gaussian_sampler(void) {
    const bdl_view *out = vector(2), *noise = vector(2), *grad_mean = vector(2);
    const double first = -2.9718289, second = 3 * 1.7069510; /* BigDL's normals, times 1 and 3 */
    bdl_generator generator;
    OK(bdl_seed(NULL, &generator, BDL_STREAM_BIGDL, 1));
    OK(bdl_gaussian_sampler_forward(NULL, out, noise, VECTOR(10, 20), VECTOR(0, log(9)), &generator));
    HOLDS_NEAR(noise, 2e-6, first, second);
    HOLDS_NEAR(out, 4e-6, 10 + first, 20 + second);
    OK(bdl_gaussian_sampler_backward(NULL, grad_mean, out, noise, VECTOR(2, 4)));
    HOLDS(grad_mean, 2, 4);
    HOLDS_NEAR(out, 4e-6, first, 2 * second);
    FAILS(bdl_gaussian_sampler_forward(NULL, out, out, noise, noise, &generator), BDL_ERROR_VALUE, "overlap");
}

void test_modules(void) {
    test_add();
    test_power();
    test_cdiv_table();
    test_gaussian_sampler();
}
