/* Notices when threads cost more time than they save, and rests them.
 *
 * With other busy threads on the same cores (another library's spinning pool, other processes) a team member
 * can be a whole time slice late. Results don't depend on the thread count, so we may then run serially. */
#pragma once

#include <stdbool.h>

#include "bigdl_lite.h"

bool bdl_team_is_resting(int64_t now);

/* Accounts for a parallel run from `start` to `end` that one thread would have done in `serial_ns`. */
void bdl_team_review(int64_t start, int64_t end, int64_t serial_ns);

/* For tests, which must reach the threads on a busy machine too. */
BDL_API void bdl_team_allow_rest(bool allowed);
