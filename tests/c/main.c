/* Runs the C tests: run_tests FIXTURE_FOLDER */
#include <stdio.h>

#include "base/isa.h"
#include "check.h"

const char *fixture_folder;
static long checks, failures;

void record_check(bool passed, const char *file, int line, const char *text) {
    checks++;
    if (!passed && ++failures <= 20)
        printf("%s:%d: failed on %s, float%d: %s\n  the last message: %s\n", file, line, bdl_isa(),
               dtype == BDL_FLOAT32 ? 32 : 64, text, bdl_error_message(NULL));
}

static void run(void (*test)(void)) {
    test();
    release_guarded();
}

int main(int argc, char **argv) {
    if (argc != 2) return fprintf(stderr, "usage: run_tests FIXTURE_FOLDER\n"), 2;
    fixture_folder = argv[1];
    CHECK(bdl_version() == BDL_VERSION);
    bdl_set_backoff(NULL, 0); /* or a busy machine would test one thread only */

    void (*const tests[])(void) = {test_operations, test_numerics,     test_random,
                                   test_modules,    test_convolutions, test_threads};
    for (int isa = 0; bdl_supported_isa(isa); isa++) {
        bdl_select_isa(isa);
        printf("%s ", bdl_isa());
        for (int side = 0; side < 2; side++) {
            guard_the_start = side;
            for (dtype = BDL_FLOAT32; dtype <= BDL_FLOAT64; dtype++)
                for (int i = 0; i < COUNT(tests); i++) run(tests[i]);
            dtype = BDL_FLOAT32;
            run(test_model);
        }
    }
    run(test_damaged_models);
    run(test_embedding);
    run(test_overlap);
    printf("- %ld checks, %ld failed\n", checks, failures);
    return failures != 0;
}
