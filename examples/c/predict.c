/* Runs an exported float32 model on numbers from standard input, and prints one line for each row.
 *
 *   bigdl-lite export lenet.model --input-shape 1,28,28 -o lenet.bdl
 *   cc predict.c $(bigdl-lite config --cflags --libs) -o predict
 *   ./predict lenet.bdl ROWS < pixels.txt
 */
#include <bigdl_lite.h>
#include <stdio.h>
#include <stdlib.h>

static void require(int condition, const char *message) {
    if (condition) return;
    fprintf(stderr, "predict: %s\n", message);
    exit(1);
}

static void check(bdl_status status) { require(status == BDL_OK, bdl_error_message(NULL)); }

int main(int argc, char **argv) {
    const int rows = argc == 3 ? atoi(argv[2]) : 0;
    require(rows > 0, "usage: predict MODEL ROWS < NUMBERS");
    bdl_model *model;
    check(bdl_model_load(NULL, &model, argv[1]));

    /* The model knows the shapes; the memory is ours. */
    bdl_view input = bdl_model_input(model, 0, rows, NULL), output = bdl_model_output(model, 0, rows, NULL);
    require(input.dtype == BDL_FLOAT32 && output.dtype == BDL_FLOAT32, "the model must be float32");
    size_t workspace_size;
    check(bdl_model_workspace_size(NULL, model, &workspace_size));
    float *x = input.data = malloc(bdl_byte_count(&input));
    float *y = output.data = malloc(bdl_byte_count(&output));
    void *workspace = malloc(workspace_size);
    require(x && y && workspace, "out of memory");

    for (size_t i = 0; i < bdl_byte_count(&input) / sizeof *x; i++)
        require(scanf("%f", &x[i]) == 1, "standard input has too few numbers");
    check(bdl_model_run(NULL, model, &output, 1, &input, 1, workspace, workspace_size, NULL));

    const size_t count = bdl_byte_count(&output) / sizeof *y;
    const size_t columns = bdl_model_has_fixed_shape(model) ? count : count / (size_t)rows;
    for (size_t i = 0; i < count; i++) printf("%.9g%c", y[i], (i + 1) % columns ? ' ' : '\n');

    free(x);
    free(y);
    free(workspace);
    bdl_model_free(model);
    return 0;
}
