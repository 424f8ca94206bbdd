#include "ops/twister.h"

#include <math.h>

enum { WORDS = 624, MIDDLE = 397 };

#define TWO_PI 6.283185307179586

/* In this stream, `counter` is the index of the next word. */
void bdl_seed_twister(bdl_generator *generator, uint64_t seed) {
    uint32_t *word = generator->twister;
    word[0] = (uint32_t)seed;
    for (uint32_t i = 1; i < WORDS; i++) word[i] = 1812433253u * (word[i - 1] ^ word[i - 1] >> 30) + i;
    generator->counter = WORDS;
}

static void twist(uint32_t *word) {
    for (int i = 0; i < WORDS; i++) {
        uint32_t joined = (word[i] & 0x80000000u) | (word[(i + 1) % WORDS] & 0x7FFFFFFFu);
        word[i] = word[(i + MIDDLE) % WORDS] ^ joined >> 1 ^ (joined & 1 ? 0x9908B0DFu : 0);
    }
}

static double next_uniform(bdl_generator *generator) {
    uint64_t index = generator->counter;
    if (index >= WORDS) {
        twist(generator->twister);
        index = 0;
    }
    generator->counter = index + 1;
    uint32_t bits = generator->twister[index];
    bits ^= bits >> 11;
    bits ^= bits << 7 & 0x9D2C5680u;
    bits ^= bits << 15 & 0xEFC60000u;
    return (bits ^ bits >> 18) * 0x1p-32;
}

static double standard_normal(bdl_generator *generator) {
    generator->has_spare_normal = !generator->has_spare_normal;
    if (!generator->has_spare_normal) return generator->spare_normal;
    double angle = TWO_PI * next_uniform(generator);
    double radius = sqrt(-2 * log(1 - next_uniform(generator)));
    generator->spare_normal = radius * sin(angle);
    return radius * cos(angle);
}

double bdl_twister_draw(bdl_generator *generator, const bdl_law *law) {
    if (law->distribution == BDL_UNIFORM) return next_uniform(generator) * (law->b - law->a) + law->a;
    if (law->distribution == BDL_BERNOULLI) return next_uniform(generator) <= law->a;
    double normal = standard_normal(generator);
    /* The bound is out of reach (0.046 ** 64) but for a state that was never seeded. */
    for (int tries = 0; law->distribution == BDL_TRUNCATED_NORMAL && fabs(normal) > 2 && tries < 64; tries++)
        normal = standard_normal(generator);
    return normal * law->b + law->a;
}
