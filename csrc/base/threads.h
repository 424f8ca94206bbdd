/* Thread counts and the default loop. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "bigdl_lite.h"

BDL_API bool bdl_has_openmp(void);

/* A default thread count for some contexts. Zeros leave it automatic. */
typedef struct bdl_thread_choice {
    atomic_int threads;
    atomic_int unlimited; /* OpenMP's count while nothing like threadpoolctl lowers it */
} bdl_thread_choice;

BDL_API void bdl_choose_threads(bdl_thread_choice *choice, int threads);

/* Has a context follow this choice, in place of the process's. */
BDL_API void bdl_follow(bdl_context *context, const bdl_thread_choice *choice);

/* Whether the context's team may rest. */
bool bdl_backs_off(const bdl_context *context);

/* Runs `count` tasks on the context's loop. */
void bdl_run_tasks(bdl_context *context, int count, bdl_task task, void *argument);
