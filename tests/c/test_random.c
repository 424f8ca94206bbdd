/* Both streams, against known numbers and their laws. */
#include "check.h"

static bdl_generator generator;

static bdl_generator *seeded(bdl_stream stream, uint64_t seed) {
    OK(bdl_seed(NULL, &generator, stream, seed));
    return &generator;
}

/* What BigDL itself draws after setSeed(1). */
static void test_bigdl_stream(void) {
    const bdl_view *bias = vector(4), *normals = vector(5);
    OK(bdl_rand(NULL, bias, -0.5, 0.5, seeded(BDL_STREAM_BIGDL, 1)));
    HOLDS_NEAR(bias, 1e-7, -0.082978003, 0.49718481, 0.22032449, 0.43255737);
    OK(bdl_randn(NULL, normals, 0, 1, seeded(BDL_STREAM_BIGDL, 1)));
    HOLDS_NEAR(normals, 3e-7, -2.9718289, 1.7069510, -0.43049896, -2.2820225, 0.52365732);
}

/* Philox4x32-10 turns a key and a counter of zeros into 6627e8d5 e169c58d bc57ac4c 9b00dbd8. */
static void test_fast_stream(void) {
    const bdl_view *u = vector(32), *z = vector(32);
    OK(bdl_rand(NULL, u, 0, 1, seeded(BDL_STREAM_FAST, 0)));
    if (dtype == BDL_FLOAT32) {
        CHECK(get(u, 0) == 0x0.6627e8p0 && get(u, 1) == 0x0.e169c5p0);
        CHECK(get(u, 16) == 0x0.bc57acp0 && get(u, 17) == 0x0.9b00dbp0);
    } else {
        CHECK(get(u, 0) == 0x0.e169c58d6627ep0 && get(u, 8) == 0x0.9b00dbd8bc57ap0);
    }
    /* Box-Muller: each group's first half gives the radii, and its second half the angles. */
    OK(bdl_randn(NULL, z, 0, 1, seeded(BDL_STREAM_FAST, 0)));
    const int half = dtype == BDL_FLOAT32 ? 16 : 8;
    const double tolerance = dtype == BDL_FLOAT32 ? 1e-5 : 1e-13;
    for (int i = 0; i < half; i++) {
        const double radius = sqrt(-2 * log(get(u, i))), angle = 2 * acos(-1) * get(u, half + i);
        CHECK(fabs(get(z, i) - radius * cos(angle)) < tolerance);
        CHECK(fabs(get(z, half + i) - radius * sin(angle)) < tolerance);
    }
}

static bool has_moments(const bdl_view *x, double mean, double deviation) {
    double sum = 0, squares = 0;
    const double count = (double)count_of(x), allowed = 5 * deviation / sqrt(count);
    for (int i = 0; i < count; i++) sum += get(x, i), squares += (get(x, i) - mean) * (get(x, i) - mean);
    return fabs(sum / count - mean) < allowed && fabs(sqrt(squares / count) - deviation) < allowed;
}

static void test_laws(bdl_stream stream) {
    const bdl_view *x = matrix(101, 199), *by_column = transposed(matrix(199, 101));
    double low, high;
    CHECK(bdl_rand(NULL, x, 2, 5, seeded(stream, 7)) == BDL_OK && has_moments(x, 3.5, 3 / sqrt(12)));
    CHECK(bdl_bernoulli(NULL, x, 0.2, &generator) == BDL_OK && has_moments(x, 0.2, 0.4));
    CHECK(bdl_truncated_normal(NULL, x, 1, 2, &generator) == BDL_OK && has_moments(x, 1, 2 * 0.87962566));
    CHECK(bdl_min(NULL, &low, x) == BDL_OK && bdl_max(NULL, &high, x) == BDL_OK && low >= -3 && high <= 5);

    bdl_generator saved = generator;
    CHECK(bdl_randn(NULL, x, -1, 3, &generator) == BDL_OK && has_moments(x, -1, 3));
    CHECK(bdl_randn(NULL, by_column, -1, 3, &saved) == BDL_OK && same_bits(x, by_column));
}

void test_random(void) {
    test_bigdl_stream();
    test_fast_stream();
    test_laws(BDL_STREAM_FAST);
    test_laws(BDL_STREAM_BIGDL);
    FAILS(bdl_randn(NULL, vector(1), 0, 1, NULL), BDL_ERROR_VALUE, "needs a generator");
    FAILS(bdl_randn(NULL, vector(1), 0, 1, &(bdl_generator){0}), BDL_ERROR_VALUE, "bdl_seed");
    FAILS(bdl_rand(NULL, vector(1), 0, 1, &(bdl_generator){.seed = 1, .stream = BDL_STREAM_BIGDL}),
          BDL_ERROR_VALUE, "bdl_seed");
    OK(bdl_rand(NULL, vector(1), 0, 1, &(bdl_generator){.seed = 1})); /* as release 0.1.0 seeded it */
    FAILS(bdl_bernoulli(NULL, vector(1), 2, &generator), BDL_ERROR_VALUE, "from 0 to 1");
    FAILS(bdl_seed(NULL, &generator, (bdl_stream)2, 0), BDL_ERROR_VALUE, "no stream 2");
}
