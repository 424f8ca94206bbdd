#include "base/team.h"

#include <stdatomic.h>

#define MILLISECOND ((int64_t)1000000)
#define MOST_CREDIT (40 * MILLISECOND) /* a team with a good record may be late now and then */
/* Enough to wake sleeping threads. One may wake on its caller's core, and wait there for a time slice or two.
 */
#define TRIAL_CREDIT (20 * MILLISECOND)
#define SHORTEST_REST (200 * MILLISECOND)
#define LONGEST_REST (2000 * MILLISECOND)

/* One record for the process, as its threads share the cores. Racing updates lose an entry at worst. */
static _Atomic int64_t credit = MOST_CREDIT, next_rest = SHORTEST_REST, rest_until;
static atomic_bool rest_allowed = true;

void bdl_team_allow_rest(bool allowed) { rest_allowed = allowed; }

bool bdl_team_is_resting(int64_t now) { return now < rest_until && rest_allowed; }

void bdl_team_review(int64_t start, int64_t end, int64_t serial_ns) {
    int64_t before = credit, balance = before + serial_ns - (end - start);
    if (balance >= MOST_CREDIT) {
        if (before == MOST_CREDIT) return;
        balance = MOST_CREDIT;
        next_rest = SHORTEST_REST;
    } else if (balance < 0) {
        int64_t rest = next_rest;
        rest_until = end + rest;
        next_rest = 2 * rest < LONGEST_REST ? 2 * rest : LONGEST_REST;
        balance = TRIAL_CREDIT;
    }
    atomic_store_explicit(&credit, balance, memory_order_relaxed);
}
