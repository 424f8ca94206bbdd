/* Which instruction set's kernels run. */
#pragma once

#include "bigdl_lite.h"

/* The first index of BDL_VARIANTS, or -1 if BIGDL_LITE_ISA names one that can't run. */
int bdl_isa_index(void);

/* The name of an instruction set that this CPU runs, or NULL past the last one. */
BDL_API const char *bdl_supported_isa(int index);

/* Explains why bdl_isa_index is -1. */
BDL_API bdl_status bdl_report_bad_isa(bdl_context *context);

/* Forces an instruction set, for tests. No op may be running. */
BDL_API void bdl_select_isa(int index);
