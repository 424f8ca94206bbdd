/* BigDL's random stream: MT19937 with Box-Muller pairs, in double and in order. */
#pragma once

#include "bigdl_lite.h"
#include "kernels/random.h"

void bdl_seed_twister(bdl_generator *generator, uint64_t seed);
double bdl_twister_draw(bdl_generator *generator, const bdl_law *law);
