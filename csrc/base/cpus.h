/* How many CPUs a Linux container may keep busy. */
#pragma once

#include "bigdl_lite.h"

/* The tightest CPU quota of the process's control groups, rounded up, or 0 without one.
 * `root` is "" for the real /proc and /sys. */
BDL_API int bdl_cpu_quota(const char *root);
