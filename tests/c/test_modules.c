/* Forward and backward of Add, Power, CDivTable and GaussianSampler. */
#include "check.h"

static void test_add(void) {
    const bdl_view *x = MATRIX(2, 2, 1, 2, 3, 4), *out = matrix(2, 2), *grad_bias = VECTOR(100, 200);
    OK(bdl_add_forward(NULL, out, x, VECTOR(10, 20)));
    HOLDS(out, 11, 22, 13, 24);
    OK(bdl_add_backward(NULL, out, grad_bias, x, 0.5));
    HOLDS(out, 1, 2, 3, 4);
    HOLDS(grad_bias, 102, 203);
    OK(bdl_add_backward(NULL, NULL, grad_bias, x, 1));
    HOLDS(grad_bias, 106, 209);
    OK(bdl_add_backward(NULL, out, NULL, MATRIX(2, 2, 5, 6, 7, 8), 1));
    HOLDS(out, 5, 6, 7, 8);
    OK(bdl_add_backward(NULL, NULL, NULL, x, 1));
    FAILS(bdl_add_backward(NULL, out, grad_bias, NULL, 1), BDL_ERROR_VALUE,
          "add_backward: grad_output is NULL");
    FAILS(bdl_add_forward(NULL, out, x, vector(3)), BDL_ERROR_VALUE, "add_forward: expected 3 elements");
}

static void test_power(void) {
    const bdl_view *x = VECTOR(-0.5, 0.5), *out = vector(2);
    OK(bdl_power_forward(NULL, out, x, 3, 2, 1));
    HOLDS(out, 0, 8);
    OK(bdl_power_backward(NULL, out, x, VECTOR(1, 10), 3, 2, 1));
    HOLDS(out, 0, 240);
    OK(bdl_power_backward(NULL, NULL, x, x, 3, 2, 1));
}

static void test_cdiv_table(void) {
    const bdl_view *a = MATRIX(2, 2, 2, 4, 6, 8), *b = VECTOR(1, 2), *out = matrix(2, 2), *grad_b = vector(2);
    OK(bdl_cdiv_table_forward(NULL, out, a, b));
    HOLDS(out, 2, 2, 6, 4);
    OK(bdl_cdiv_table_backward(NULL, out, grad_b, a, b, MATRIX(2, 2, 1, 1, 1, 1)));
    HOLDS(out, 1, 0.5, 1, 0.5);
    HOLDS(grad_b, -8, -3);
    const bdl_view *twos = MATRIX(2, 2, 2, 2, 2, 2);
    OK(bdl_cdiv_table_backward(NULL, out, NULL, a, b, twos));
    HOLDS(out, 2, 1, 2, 1);
    OK(bdl_cdiv_table_backward(NULL, NULL, grad_b, a, b, twos));
    HOLDS(grad_b, -16, -6);
    OK(bdl_cdiv_table_backward(NULL, NULL, NULL, a, b, twos));
    FAILS(bdl_cdiv_table_forward(NULL, out, a, NULL), BDL_ERROR_VALUE, "cdiv_table_forward: b is NULL");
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
    OK(bdl_gaussian_sampler_backward(NULL, grad_mean, NULL, noise, VECTOR(3, 5)));
    HOLDS(grad_mean, 3, 5);
    OK(bdl_gaussian_sampler_backward(NULL, NULL, out, noise, VECTOR(4, 2)));
    HOLDS_NEAR(out, 4e-6, 2 * first, second);
    OK(bdl_gaussian_sampler_backward(NULL, NULL, NULL, noise, noise));
    FAILS(bdl_gaussian_sampler_forward(NULL, out, out, noise, noise, &generator), BDL_ERROR_VALUE,
          "output and noise overlap");
}

void test_modules(void) {
    test_add();
    test_power();
    test_cdiv_table();
    test_gaussian_sampler();
}
