#include "base/cpus.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"

enum { PATH_SIZE = 4096 };

/* Reads up to two numbers. A missing file, or the word "max", leaves them as they were. */
static void read_numbers(const char *folder, const char *name, long long *first, long long *second) {
    char path[PATH_SIZE + 32];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, BDL_READ_MODE);
    if (!file) return;
    char text[64] = "", *middle, *end; /* not fscanf, which would add 90 kB to a static program */
    if (!fgets(text, sizeof text, file)) text[0] = '\0';
    fclose(file);
    const long long a = strtoll(text, &middle, 10);
    const long long b = strtoll(middle, &end, 10);
    if (middle != text) *first = a;
    if (end != middle && second) *second = b;
}

static int quota_of_group(const char *folder) {
    long long quota = 0, period = 0;
    read_numbers(folder, "cpu.max", &quota, &period);
    read_numbers(folder, "cpu.cfs_quota_us", &quota, NULL);
    read_numbers(folder, "cpu.cfs_period_us", &period, NULL);
    if (quota <= 0 || period <= 0 || quota / period >= INT_MAX) return 0;
    return (int)(quota / period + (quota % period != 0));
}

/* The smaller of two quotas, where 0 stands for none. */
static int tighter(int a, int b) { return a == 0 || (b != 0 && b < a) ? b : a; }

/* Every ancestor's quota binds too. In a container only the mount point itself may exist. */
static int quota_along_path(const char *root, const char *mount, const char *group) {
    char folder[PATH_SIZE];
    int length = snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, mount, group);
    if (length < 0 || length >= PATH_SIZE) return 0;
    const char *mount_end = folder + length - strlen(group);
    int quota = quota_of_group(folder);
    for (char *slash; (slash = strrchr(folder, '/')) && slash >= mount_end;) {
        *slash = '\0';
        quota = tighter(quota, quota_of_group(folder));
    }
    return quota;
}

static bool lists_cpu(const char *controllers) {
    for (const char *name = controllers; name; name = strchr(name, ',')) {
        name += *name == ',';
        if (strcspn(name, ",") == 3 && strncmp(name, "cpu", 3) == 0) return true;
    }
    return false;
}

/* Version 1's folder has its controllers' names, in any order, and most systems link "cpu" to it. */
static int quota_in_version_1(const char *root, const char *controllers, const char *group) {
    const char *const mounts[] = {controllers, "cpu", "cpu,cpuacct", "cpuacct,cpu"};
    int quota = 0;
    for (size_t i = 0; !quota && i < sizeof mounts / sizeof *mounts; i++)
        quota = quota_along_path(root, mounts[i], group);
    return quota;
}

int bdl_cpu_quota(const char *root) {
    char line[PATH_SIZE];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *membership = fopen(line, BDL_READ_MODE);
    if (!membership) return 0;
    int quota = 0;
    while (fgets(line, sizeof line, membership)) { /* "number:controllers:/path" */
        char *controllers = strchr(line, ':'), *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group) continue;
        *group++ = '\0';
        group[strcspn(group, "\n")] = '\0';
        if (!*controllers) quota = tighter(quota, quota_along_path(root, "", group));
        else if (lists_cpu(controllers)) quota = tighter(quota, quota_in_version_1(root, controllers, group));
    }
    fclose(membership);
    return quota;
}
