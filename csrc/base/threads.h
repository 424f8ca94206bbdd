/* Thread counts and the default loop. */
#pragma once

#include <stdbool.h>

#include "bigdl_lite.h"

BDL_API bool bdl_has_openmp(void);

/* Whether the context's team may rest. */
bool bdl_backs_off(const bdl_context *context);

/* Runs `count` tasks on the context's loop. */
void bdl_run_tasks(bdl_context *context, int count, bdl_task task, void *argument);
