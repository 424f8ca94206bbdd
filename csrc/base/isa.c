#include "base/isa.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/context.h"

enum { UNUSABLE = -1, UNDECIDED = -2 };

static atomic_int selected = UNDECIDED;

#if defined(__x86_64__)
static const char *const NAMES[] = {"baseline", "avx2", "avx512"};

static int best_isa(void) {
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 0;
    bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    return avx512 ? 2 : 1;
}
#else
static const char *const NAMES[] = {"neon"};

static int best_isa(void) { return 0; }
#endif

static int requested_isa(void) {
    const char *name = getenv("BIGDL_LITE_ISA");
    if (!name || !*name) return best_isa();
    if (strcmp(name, "baseline") == 0) return 0;
    for (int i = 0; i <= best_isa(); i++)
        if (strcmp(name, NAMES[i]) == 0) return i;
    return UNUSABLE;
}

int bdl_isa_index(void) {
    if (selected == UNDECIDED) selected = requested_isa();
    return selected;
}

void bdl_select_isa(int index) { selected = index; }

const char *bdl_supported_isa(int index) { return index >= 0 && index <= best_isa() ? NAMES[index] : NULL; }

const char *bdl_isa(void) { return bdl_supported_isa(bdl_isa_index()); }

bdl_status bdl_report_bad_isa(bdl_context *context) {
    const char *name = getenv("BIGDL_LITE_ISA");
    return bdl_report(context, BDL_ERROR_VALUE,
                      "BIGDL_LITE_ISA=%.40s is not an instruction set that this CPU runs; its best is %s",
                      name ? name : "", NAMES[best_isa()]);
}
