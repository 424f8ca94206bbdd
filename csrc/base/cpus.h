/* How many CPUs this process may keep busy. */
#pragma once

/* The CPUs in the affinity mask. */
int bdl_available_cpus(void);

/* The tightest CPU quota of the process's control groups, rounded up, or 0 without one.
 * `root` is "" for the real /proc and /sys. */
int bdl_cpu_quota(const char *root);
