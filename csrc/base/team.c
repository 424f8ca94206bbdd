#include "base/team.h"

#include "kernels/sizes.h"

#define MILLISECOND ((int64_t)1000000)
#define MOST_CREDIT (40 * MILLISECOND) /* a team with a good record may be late now and then */
/* The credit after a rest, enough to wake sleeping threads. One may wake on its caller's core, and wait
 * there for a time slice or two. */
#define TRIAL_CREDIT (20 * MILLISECOND)
#define SHORTEST_REST (200 * MILLISECOND)
#define LONGEST_REST (2000 * MILLISECOND)

void bdl_team_review(bdl_team *team, int64_t start, int64_t end, int64_t serial_ns) {
    team->lost += end - start - serial_ns;
    if (team->lost <= 0) {
        *team = (bdl_team){0};
    } else if (team->lost > MOST_CREDIT) {
        const int64_t rest = team->last_rest ? bdl_smaller(2 * team->last_rest, LONGEST_REST) : SHORTEST_REST;
        *team = (bdl_team){MOST_CREDIT - TRIAL_CREDIT, rest, end + rest};
    }
}
