/* A loaded model: for each of a few row counts, a list of op calls. docs/c-api.md states the file format. */
#pragma once

#include "ops/op.h"

enum { BDL_FORMAT_VERSION = 2 };

/* The first bytes of a file. */
typedef struct {
    char magic[8];
    int64_t version, size;
    uint64_t checksum; /* of all that follows it */
    int64_t constant_bytes, inputs, outputs, plans;
} bdl_file_header;

typedef enum { BDL_CONSTANTS, BDL_WORKSPACE } bdl_area;

/* A view that is yet to get its data: `offset` bytes into an area. */
typedef struct {
    bdl_area area;
    int64_t offset;
    bdl_view view;
} bdl_operand;

typedef struct {
    const bdl_op *op;
    bdl_operand *operand;
    double scalar[BDL_MAX_SCALARS];
    const char *layer;
} bdl_step;

typedef struct {
    int64_t rows; /* 0 for a fixed shape */
    int64_t workspace_bytes, steps;
    bdl_operand *signature; /* where each input goes, then where each output is found */
    bdl_step *step;
} bdl_plan;

/* Whose memory holds the file. */
typedef enum { BDL_COPIED, BDL_MAPPED, BDL_BORROWED } bdl_ownership;

struct bdl_model {
    const char *file; /* aligned; the constants stay in it */
    size_t size;
    bdl_ownership ownership;
    int64_t constant_bytes, plans;
    int inputs, outputs;
    bool draws;
    bdl_plan *plan;      /* by rising row count */
    const char **name;   /* of each input, then of each output */
    const char *nesting; /* of the outputs' tables, for Python */
};

static inline bdl_view bdl_place(const bdl_model *model, const bdl_operand *operand, char *workspace) {
    bdl_view view = operand->view;
    char *constants = (char *)model->file + sizeof(bdl_file_header); /* no step that loads writes to them */
    view.data = (operand->area == BDL_WORKSPACE ? workspace : constants) + operand->offset;
    return view;
}

/* An address that no real memory has, to stand for the workspace while views are only checked. */
#define BDL_NOWHERE ((char *)((uintptr_t)1 << 60))

/* What the header's checksum should be, for a file of at least a header's size. */
BDL_API uint64_t bdl_file_checksum(const void *file, size_t size);

/* Fills in the plans from model->file, whose header has been checked. bdl_model_free cleans up a failure. */
bdl_status bdl_parse_model(bdl_context *context, bdl_model *model);

/* Like bdl_model_run, and adds each step's time to `nanoseconds`, which is NULL or lists all plans' steps. */
BDL_API bdl_status bdl_model_run_timed(bdl_context *context, const bdl_model *model, const bdl_view *outputs,
                                       int output_count, const bdl_view *inputs, int input_count,
                                       void *workspace, size_t workspace_size, bdl_generator *generator,
                                       int64_t *nanoseconds);
