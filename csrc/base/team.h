/* Notices when threads cost more time than they save, and rests them.
 *
 * With other busy threads on the same cores (another library's spinning pool, other processes) a team member
 * can be a whole time slice late. Results don't depend on the thread count, so we may then run serially. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* One context's record, in nanoseconds. All zeros is a clean one. */
typedef struct {
    int64_t lost, last_rest, rest_until;
} bdl_team;

static inline bool bdl_team_is_resting(const bdl_team *team, int64_t now) { return now < team->rest_until; }

/* Accounts for a parallel run from `start` to `end` that one thread would have done in `serial_ns`. */
void bdl_team_review(bdl_team *team, int64_t start, int64_t end, int64_t serial_ns);
