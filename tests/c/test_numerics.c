/* The maths against the C library's long double functions, and the products against plain loops. */
#include <float.h>

#include "check.h"

typedef bdl_status function(bdl_context *, const bdl_view *, const bdl_view *);

static double ulps(double actual, long double exact) {
    const bool narrow = dtype == BDL_FLOAT32;
    const double rounded = narrow ? (float)exact : (double)exact;
    if (!isfinite(rounded) || !isfinite(actual))
        return actual == rounded || (isnan(actual) && isnan(rounded)) ? 0 : INFINITY;
    const int lowest = (narrow ? FLT_MIN_EXP : DBL_MIN_EXP) - 1, own = exact ? ilogbl(exact) : lowest;
    const int last_bit = (own > lowest ? own : lowest) - (narrow ? FLT_MANT_DIG : DBL_MANT_DIG) + 1;
    return (double)ldexpl(fabsl(actual - exact), -last_bit);
}

/* Special values, numbers near 1, and numbers of every size, subnormals too. */
static const bdl_view *arguments(void) {
    const double special[] = {0, -0.0, 1, -1, -2, INFINITY, -INFINITY, NAN};
    const double widest = dtype == BDL_FLOAT32 ? 105 : 746;
    const bdl_view *x = uniform(vector(1501), -widest, widest);
    for (int i = 0; i < 500; i++) set(x, i, exp(fmin(get(x, i), widest * 0.84)));
    for (int i = 500; i < 1000; i++) set(x, i, 1 + 3 * get(x, i) / widest);
    for (int i = 0; i < COUNT(special); i++) set(x, i, special[i]);
    return x;
}

static double worst_error(function *ours, long double exact(long double), const bdl_view *x) {
    const bdl_view *out = vector(count_of(x));
    OK(ours(NULL, out, x));
    double worst = 0;
    for (int i = 0; i < count_of(x); i++) worst = fmax(worst, ulps(get(out, i), exact(get(x, i))));
    return worst;
}

static double exponent;
static long double exact_power(long double x) { return powl(x, exponent); }
static bdl_status our_power(bdl_context *context, const bdl_view *out, const bdl_view *x) {
    return bdl_pow(context, out, x, exponent);
}

static void test_accuracy(void) {
    const bdl_view *x = arguments();
    CHECK(worst_error(bdl_sqrt, sqrtl, x) <= 0.5);
    CHECK(worst_error(bdl_exp, expl, x) <= 2);
    CHECK(worst_error(bdl_log, logl, x) <= 2);
    CHECK(worst_error(bdl_tanh, tanhl, x) <= 3);
    const double exponents[] = {0, 1, 2, 3, -1, 0.5, -0.5, 1.75, -2.25, 7, 41.5};
    for (int i = 0; i < COUNT(exponents); i++) {
        exponent = exponents[i];
        CHECK(worst_error(our_power, exact_power, x) <= 2);
    }
    const bdl_view *roots = VECTOR(-0.0, -INFINITY);
    OK(bdl_pow(NULL, roots, roots, 0.5));
    HOLDS(roots, 0, INFINITY);
}

/* Every length of tail gives each element the bits that it gets alone. */
static void test_tails(void) {
    const bdl_view *one = vector(1);
    for (int length = 0; length <= 67; length++) {
        const bdl_view *x = uniform(vector(length), 0, 9), *out = vector(length);
        OK(bdl_pow(NULL, out, x, 1.75));
        for (int i = 0; i < length; i++) {
            set(one, 0, get(x, i));
            CHECK(bdl_pow(NULL, one, one, 1.75) == BDL_OK && get(one, 0) == get(out, i));
        }
    }
}

/* Small whole numbers, so that every order of summing gives the exact result. */
static const bdl_view *whole_matrix(int rows, int columns, bool by_column) {
    const bdl_view *m = uniform(by_column ? transposed(matrix(columns, rows)) : matrix(rows, columns), -8, 8);
    for (int i = 0; i < rows * columns; i++) set(m, i, round(get(m, i)));
    return m;
}

static bdl_view line(const bdl_view *m, int d) {
    return (bdl_view){m->data, m->dtype, 1, {m->shape[d]}, {m->strides[d]}};
}

static void test_product(int m, int k, int n, int layout, double beta) {
    const bdl_view *a = whole_matrix(m, k, layout & 1), *b = whole_matrix(k, n, layout & 2);
    const bdl_view *out = whole_matrix(m, n, layout & 4), *expected = matrix(m, n);
    for (int i = 0; i < m * n; i++) {
        double sum = 0;
        for (int p = 0; p < k; p++) sum += get(a, i / n * k + p) * get(b, p * n + i % n);
        set(expected, i, beta * get(out, i) + 0.5 * sum);
        if (beta == 0) set(out, i, NAN);
    }
    const bdl_view column_of_out = line(out, 0), column_of_a = line(a, 0), column_of_b = line(b, 0),
                   row_of_b = line(b, 1);
    if (n == 1) OK(bdl_addmv(NULL, &column_of_out, beta, 0.5, a, &column_of_b));
    else if (k == 1) OK(bdl_addr(NULL, out, beta, 0.5, &column_of_a, &row_of_b));
    else OK(bdl_addmm(NULL, out, beta, 0.5, a, b));
    CHECK(same_bits(out, expected));
}

static void test_products(void) {
    const int sizes[][3] = {{1, 1, 1},   {3, 0, 2},    {2, 3, 4},    {37, 1, 19}, {19, 37, 1},
                            {1, 41, 23}, {13, 17, 67}, {50, 33, 15}, {7, 530, 9}};
    for (int i = 0; i < COUNT(sizes); i++)
        for (int layout = 0; layout < 8; layout++)
            test_product(sizes[i][0], sizes[i][1], sizes[i][2], layout, (layout + guard_the_start) % 2 * 2);
}

void test_numerics(void) {
    test_accuracy();
    test_tails();
    test_products();
}
