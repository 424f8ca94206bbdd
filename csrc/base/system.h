/* All that differs between operating systems. */
#pragma once

#include "bigdl_lite.h"

#if defined(_WIN32) && !defined(__clang__) /* there GCC's "printf" means one without %zu */
#define BDL_PRINTS(text, first) __attribute__((format(gnu_printf, text, first)))
#else
#define BDL_PRINTS(text, first) __attribute__((format(printf, text, first)))
#endif

#ifdef __linux__
#define BDL_READ_MODE "re" /* for fopen: child processes don't inherit the file */
#else
#define BDL_READ_MODE "r"
#endif

/* A clock that never goes back. */
int64_t bdl_nanoseconds(void);

/* The CPUs in the affinity mask. */
int bdl_system_cpus(void);

/* Calls the first before each fork and the second in each child, where there is such a thing. */
void bdl_on_fork(void (*before)(void), void (*in_child)(void));

/* The shared library that holds this function stays loaded until the process ends. */
void bdl_keep_loaded(void (*function)(void));

/* Asks for huge pages, which the system may ignore. The memory is at least a page long. */
BDL_API void bdl_ask_for_huge_pages(void *start, size_t size);

/* A regular file, open for reading. Its functions return NULL, or the cause of their failure. */
typedef struct {
    int descriptor;
    size_t size;
    char cause[128];
} bdl_file;

/* Opens a file; on Windows, the path is in UTF-8. Close the file after a failure too. */
const char *bdl_open_file(bdl_file *file, const char *path);
void bdl_close_file(bdl_file *file);

/* Reads the first `size` bytes. */
const char *bdl_read_file(bdl_file *file, void *bytes, size_t size);

/* Maps all of a file that isn't empty, read-only. The map outlasts the file's closing. */
const char *bdl_map_file(bdl_file *file, const char **bytes);
void bdl_unmap_file(const char *bytes, size_t size);
