/* What the C tests share. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "bigdl_lite.h"

void record_check(bool passed, const char *file, int line, const char *text);

#define CHECK(condition) record_check(condition, __FILE__, __LINE__, #condition)
#define OK(call) CHECK((call) == BDL_OK)
#define FAILS(call, status, cause) CHECK((call) == (status) && strstr(bdl_error_message(NULL), cause))
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

/* Memory that ends (or starts) where an unreadable page does, so any overrun faults. It lasts for one test.
 */
void *guarded(size_t bytes);
void release_guarded(void);
extern bool guard_the_start;

/* Row-major views of guarded memory, of the type under test. Their elements start as NaN. */
extern bdl_dtype dtype;
bdl_view *vector(int64_t length);
bdl_view *matrix(int64_t rows, int64_t columns);
bdl_view *transposed(const bdl_view *view);
bdl_view *from_values(bdl_view *view, const double *values);
bdl_view *uniform(bdl_view *view, double low, double high); /* from a generator of the tests' own */
#define VECTOR(...) from_values(vector(COUNT(((double[]){__VA_ARGS__}))), (double[]){__VA_ARGS__})
#define MATRIX(rows, columns, ...) from_values(matrix(rows, columns), (double[]){__VA_ARGS__})

/* Elements by their row-major position. */
int64_t count_of(const bdl_view *view);
double get(const bdl_view *view, int64_t position);
void set(const bdl_view *view, int64_t position, double value);

/* Whether the elements are within `tolerance` of the values. 0 asks for the same number, sign of 0 included.
 */
bool holds(const bdl_view *view, const double *values, int count, double tolerance);
#define HOLDS_NEAR(view, tolerance, ...)                                                                     \
    CHECK(holds(view, (double[]){__VA_ARGS__}, COUNT(((double[]){__VA_ARGS__})), tolerance))
#define HOLDS(view, ...) HOLDS_NEAR(view, 0, __VA_ARGS__)
bool same_bits(const bdl_view *a, const bdl_view *b);

/* An allocator that counts, and refuses its `failing`-th request. Its memory is at odd addresses. */
typedef struct {
    int requests, failing;
    size_t held;
} heap;
bdl_context *context_on(heap *counts);

extern const char *fixture_folder;
const char *fixture(const char *name);               /* its path, until the next call */
uint8_t *read_model(const char *name, size_t *size); /* into guarded memory */

/* Each runs on every instruction set and with either guard; all but the last with both float types. */
void test_operations(void);
void test_numerics(void);
void test_random(void);
void test_modules(void);
void test_convolutions(void);
void test_threads(void);
void test_model(void);

/* These run once. */
void test_damaged_models(void);
void test_embedding(void);
void test_overlap(void);

/* Gives a file the right size and checksum, then loads and runs it. Returns whether it loaded. */
bool exercise_file(const uint8_t *bytes, size_t size);
