#ifndef __linux__
#define _DARWIN_C_SOURCE
#elif !defined(_GNU_SOURCE)
#define _GNU_SOURCE
#endif
#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define IRREGULAR "not a regular file"

enum { SECOND = 1000000000, LONGEST_READ = 1 << 30 /* Windows and macOS refuse 2 GiB at once */ };

#ifdef _WIN32

#include <io.h>
#include <windows.h>

int64_t bdl_nanoseconds(void) {
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return ticks.QuadPart / rate.QuadPart * SECOND + ticks.QuadPart % rate.QuadPart * SECOND / rate.QuadPart;
}

int bdl_system_cpus(void) {
    DWORD_PTR own = 0, all;
    GetProcessAffinityMask(GetCurrentProcess(), &own, &all); /* 0 if it spans several groups of 64 */
    return own ? __builtin_popcountll(own) : (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

void bdl_on_fork(void (*before)(void), void (*in_child)(void)) { (void)before, (void)in_child; }

void bdl_keep_loaded(void (*function)(void)) {
    const DWORD how = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    HMODULE module;
    GetModuleHandleExW(how, (const wchar_t *)(void *)function, &module);
}

void bdl_ask_for_huge_pages(void *start, size_t size) { (void)start, (void)size; }

static const char *errno_text(bdl_file *file) {
    strerror_s(file->cause, sizeof file->cause, errno);
    return file->cause;
}

const char *bdl_open_file(bdl_file *file, const char *path) {
    enum { LONGEST_PATH = 32768 };
    file->descriptor = -1;
    const int length = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, NULL, 0);
    if (length == 0) return "the path is not in UTF-8";
    if (length > LONGEST_PATH) return "the path is too long";
    wchar_t wide[length];
    MultiByteToWideChar(CP_UTF8, 0, path, -1, wide, length);
    const DWORD kind = GetFileAttributesW(wide);
    if (kind != INVALID_FILE_ATTRIBUTES && kind & FILE_ATTRIBUTE_DIRECTORY) return IRREGULAR;
    struct _stat64 facts;
    file->descriptor = _wopen(wide, _O_RDONLY | _O_BINARY | _O_NOINHERIT);
    if (file->descriptor < 0 || _fstat64(file->descriptor, &facts) != 0) return errno_text(file);
    file->size = (size_t)facts.st_size;
    return S_ISREG(facts.st_mode) ? NULL : IRREGULAR;
}

static int64_t read_at(int descriptor, void *bytes, size_t size, size_t offset) {
    if (_lseeki64(descriptor, (int64_t)offset, SEEK_SET) < 0) return -1;
    return _read(descriptor, bytes, (unsigned)size);
}

const char *bdl_map_file(bdl_file *file, const char **bytes) {
    HANDLE handle = (HANDLE)_get_osfhandle(file->descriptor);
    HANDLE map = CreateFileMappingW(handle, NULL, PAGE_READONLY, 0, 0, NULL);
    *bytes = map ? MapViewOfFile(map, FILE_MAP_READ, 0, 0, file->size) : NULL;
    if (map) CloseHandle(map);
    return *bytes ? NULL : "cannot be mapped";
}

void bdl_unmap_file(const char *bytes, size_t size) {
    (void)size;
    UnmapViewOfFile(bytes);
}

#else

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

int64_t bdl_nanoseconds(void) {
    struct timespec now;
#ifdef __APPLE__
    clock_gettime(CLOCK_UPTIME_RAW, &now); /* its CLOCK_MONOTONIC counts whole microseconds */
#else
    clock_gettime(CLOCK_MONOTONIC, &now);
#endif
    return (int64_t)now.tv_sec * SECOND + now.tv_nsec;
}

int bdl_system_cpus(void) {
#ifdef __linux__
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) == 0) return CPU_COUNT(&cpus);
#endif
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 1 ? (int)online : 1;
}

void bdl_on_fork(void (*before)(void), void (*in_child)(void)) { pthread_atfork(before, NULL, in_child); }

/* Weak, so that no program needs -ldl before glibc 2.34. A process that lacks them can unload nothing. */
#pragma weak dladdr
#pragma weak dlopen

void bdl_keep_loaded(void (*function)(void)) {
    Dl_info library;
    if (dladdr && dlopen && dladdr((void *)function, &library))
        dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

void bdl_ask_for_huge_pages(void *start, size_t size) {
#ifdef MADV_HUGEPAGE
    const size_t before_page = -(uintptr_t)start % (size_t)sysconf(_SC_PAGESIZE);
    madvise((char *)start + before_page, size - before_page, MADV_HUGEPAGE);
#else
    (void)start, (void)size;
#endif
}

static const char *errno_text(bdl_file *file) {
#ifdef __GLIBC__ /* its strerror_r returns the text, and others' a status */
    return strerror_r(errno, file->cause, sizeof file->cause);
#else
    return strerror_r(errno, file->cause, sizeof file->cause) == 0 ? file->cause : "cannot be read";
#endif
}

const char *bdl_open_file(bdl_file *file, const char *path) {
    struct stat facts;
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe would wait for a writer */
    if (file->descriptor < 0 || fstat(file->descriptor, &facts) != 0) return errno_text(file);
    file->size = (size_t)facts.st_size;
    return S_ISREG(facts.st_mode) ? NULL : IRREGULAR;
}

static int64_t read_at(int descriptor, void *bytes, size_t size, size_t offset) {
    return pread(descriptor, bytes, size, (off_t)offset);
}

const char *bdl_map_file(bdl_file *file, const char **bytes) {
    void *map = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, file->descriptor, 0);
    *bytes = map == MAP_FAILED ? NULL : map;
    return *bytes ? NULL : errno_text(file);
}

void bdl_unmap_file(const char *bytes, size_t size) { munmap((void *)bytes, size); }

#endif

void bdl_close_file(bdl_file *file) {
    if (file->descriptor >= 0) close(file->descriptor);
}

const char *bdl_read_file(bdl_file *file, void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        const size_t wanted = size - done < LONGEST_READ ? size - done : LONGEST_READ;
        const int64_t count = read_at(file->descriptor, (char *)bytes + done, wanted, done);
        if (count == 0) return "the file shrank while it was being read";
        if (count > 0) done += (size_t)count;
        else if (errno != EINTR) return errno_text(file);
    }
    return NULL;
}
