/* Sharing an operation's blocks among threads. */
#pragma once

#include <stdbool.h>

#include "bigdl_lite.h"

/* Does blocks [begin, end). No two bodies that run at once have the same `worker`. A block's result must not
 * depend on the worker, or on which blocks share its call. */
typedef void bdl_body(void *argument, int64_t begin, int64_t end, int worker);

/* Whether to use threads for work that takes one about this long. An op gets one thread or the full team,
 * never a part, since libgomp recreates its threads when the team's size varies. */
bool bdl_is_worth_threads(double nanoseconds);

/* Runs every block once, with `worker` below `workers`. False if a cancellation left some undone. */
bool bdl_split(bdl_context *context, int workers, int64_t blocks, double nanoseconds, bdl_body *body,
               void *argument);
