/* Runs an exported model as a contender for benchmarks/harness.py: from_c MODEL PIXELS [once]
 * With `once`, it prints the first row's class and leaves. */
#define _POSIX_C_SOURCE 200809L
#include <bigdl_lite.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_BATCHES = 1000 };

static bdl_model *model;
static bdl_view input, output;
static void *workspace;
static size_t workspace_size;

static void check(bdl_status status) {
    if (status == BDL_OK) return;
    fprintf(stderr, "%s\n", bdl_error_message(NULL));
    exit(1);
}

static void step(void) {
    check(bdl_model_run(NULL, model, &output, 1, &input, 1, workspace, workspace_size, NULL));
}

static void prepare(const char *pixels, int rows, int threads) {
    check(bdl_set_num_threads(NULL, threads));
    check(bdl_model_workspace_size(NULL, model, &workspace_size));
    input = bdl_model_input(model, 0, rows, input.data);
    output = bdl_model_output(model, 0, rows, output.data);
    input.data = realloc(input.data, bdl_byte_count(&input));
    output.data = realloc(output.data, bdl_byte_count(&output));
    workspace = realloc(workspace, workspace_size);
    FILE *file = fopen(pixels, "rb");
    if (!file || !input.data || fread(input.data, bdl_byte_count(&input), 1, file) != 1) exit(1);
    fclose(file);
    step();
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* As `microseconds` in the harness. */
static double microseconds(void) {
    double started = now(), times[MOST_BATCHES];
    int calls = 0, batches = 0;
    for (; now() - started < 0.01; calls++) step();
    const int batch = (int)fmax(1, 0.002 * calls / (now() - started));
    for (double deadline = now() + 0.03;
         batches < MOST_BATCHES && ((started = now()) < deadline || !batches);) {
        for (int i = 0; i < batch; i++) step();
        times[batches++] = (now() - started) / batch;
    }
    qsort(times, (size_t)batches, sizeof *times, ascending);
    return times[batches / 2] * 1e6;
}

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    check(bdl_model_load(NULL, &model, argv[1]));
    if (argc > 3) {
        prepare(argv[2], 1, 0);
        const float *scores = output.data;
        int best = 0;
        for (int i = 1; i < output.shape[1]; i++) best = scores[i] > scores[best] ? i : best;
        return printf("%d\n", best) < 0;
    }
    for (char line[100]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        char *rest = strchr(line, ' '); /* "time", or "prepare ROWS THREADS" */
        if (!rest) {
            printf("%f\n", microseconds());
            continue;
        }
        const int rows = (int)strtol(rest, &rest, 10);
        prepare(argv[2], rows, atoi(rest));
        for (int i = 0; i < rows * output.shape[1]; i++)
            printf("%c%.9g", i ? ',' : '[', ((float *)output.data)[i]);
        puts("]");
    }
    return 0;
}
