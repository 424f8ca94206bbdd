/* Views of guarded memory, and plain access to their elements. */
#define _GNU_SOURCE
#define _DARWIN_C_SOURCE
#include "check.h"

#ifdef _WIN32
#include <windows.h>
static size_t page_size(void) { return 4096; }
static char *reserve(size_t size) { return VirtualAlloc(NULL, size, MEM_RESERVE, PAGE_NOACCESS); }
static bool open_up(char *start, size_t size) {
    return VirtualAlloc(start, size, MEM_COMMIT, PAGE_READWRITE);
}
#define munmap(start, size) VirtualFree(start, 0, MEM_RELEASE)
#else
#include <sys/mman.h>
#include <unistd.h>
static size_t page_size(void) { return (size_t)sysconf(_SC_PAGESIZE); }
static char *reserve(size_t size) {
    char *start = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}
static bool open_up(char *start, size_t size) { return mprotect(start, size, PROT_READ | PROT_WRITE) == 0; }
#endif

typedef struct mapping {
    struct mapping *next;
    char *start;
    size_t size;
    bdl_view view;
} mapping;

static mapping *mappings;
bool guard_the_start;
bdl_dtype dtype;

void *guarded(size_t bytes) {
    const size_t page = page_size(), usable = (bytes + page - 1) / page * page;
    mapping *fresh = malloc(sizeof *fresh);
    char *start = reserve(usable + 2 * page);
    if (!fresh || !start || (usable && !open_up(start + page, usable))) abort(); /* qemu refuses 0 */
    *fresh = (mapping){.next = mappings, .start = start, .size = usable + 2 * page};
    mappings = fresh;
    return memset(start + page + (guard_the_start ? 0 : usable - bytes), 0xFF, bytes);
}

void release_guarded(void) {
    for (mapping *old; (old = mappings); free(old)) {
        munmap(old->start, old->size);
        mappings = old->next;
    }
}

static bdl_view *with_memory(bdl_view view) {
    if (!view.data) view.data = guarded(bdl_byte_count(&view));
    else guarded(0); /* only to hold the view */
    mappings->view = view;
    return &mappings->view;
}

bdl_view *vector(int64_t length) { return with_memory(bdl_vector(NULL, dtype, length)); }
bdl_view *matrix(int64_t rows, int64_t columns) {
    return with_memory(bdl_matrix(NULL, dtype, rows, columns));
}

bdl_view *transposed(const bdl_view *view) {
    const int64_t *shape = view->shape, *strides = view->strides;
    return with_memory(
        (bdl_view){view->data, view->dtype, 2, {shape[1], shape[0]}, {strides[1], strides[0]}});
}

int64_t count_of(const bdl_view *view) {
    int64_t count = 1;
    for (int d = 0; d < view->ndim; d++) count *= view->shape[d];
    return count;
}

static int64_t offset_of(const bdl_view *view, int64_t position) {
    int64_t offset = 0;
    for (int d = view->ndim - 1; d >= 0; position /= view->shape[d--])
        offset += position % view->shape[d] * view->strides[d];
    return offset;
}

double get(const bdl_view *view, int64_t position) {
    const int64_t at = offset_of(view, position);
    return view->dtype == BDL_FLOAT32 ? ((float *)view->data)[at] : ((double *)view->data)[at];
}

void set(const bdl_view *view, int64_t position, double value) {
    const int64_t at = offset_of(view, position);
    if (view->dtype == BDL_FLOAT32) ((float *)view->data)[at] = (float)value;
    else ((double *)view->data)[at] = value;
}

bdl_view *from_values(bdl_view *view, const double *values) {
    for (int64_t i = 0; i < count_of(view); i++) set(view, i, values[i]);
    return view;
}

/* drand48, which Windows lacks. */
static double next_fraction(void) {
    static uint64_t state;
    state = (state * 0x5DEECE66D + 11) & 0xFFFFFFFFFFFF;
    return (double)state * 0x1p-48;
}

bdl_view *uniform(bdl_view *view, double low, double high) {
    for (int64_t i = 0; i < count_of(view); i++) set(view, i, low + (high - low) * next_fraction());
    return view;
}

static bool same_number(double a, double b) {
    return a == b ? !signbit(a) == !signbit(b) : isnan(a) && isnan(b);
}

bool holds(const bdl_view *view, const double *values, int count, double tolerance) {
    bool all = count_of(view) == count;
    for (int i = 0; all && i < count; i++)
        all = same_number(get(view, i), values[i]) || fabs(get(view, i) - values[i]) < tolerance;
    return all;
}

bool same_bits(const bdl_view *a, const bdl_view *b) {
    bool all = count_of(a) == count_of(b);
    for (int64_t i = 0; all && i < count_of(a); i++) all = get(a, i) == get(b, i);
    return all;
}
