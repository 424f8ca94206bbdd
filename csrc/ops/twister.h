/* BigDL's random stream: MT19937 with Box-Muller pairs, in double and in order. */
#pragma once

#include "bigdl_lite.h"
#include "kernels/random.h"

/* The fast stream has no use for the twister's words, so bdl_seed sets the first to tell seed 0 from a struct
 * of zeros. States that earlier releases saved lack that mark. */
static inline bool bdl_is_seeded(const bdl_generator *generator) {
    if (!generator || generator->stream > BDL_STREAM_BIGDL) return false;
    if (generator->twister[0] || generator->twister[1]) return true;
    return generator->stream == BDL_STREAM_FAST && (generator->seed || generator->counter);
}

void bdl_seed_twister(bdl_generator *generator, uint64_t seed);
double bdl_twister_draw(bdl_generator *generator, const bdl_law *law);
