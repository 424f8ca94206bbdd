/* bdl_may_overlap against a map of the bytes. It may err towards true, but not for the fields of a struct. */
#include "base/view.h"
#include "check.h"

enum { SIZE = 4096, TRIALS = 20000 };

static int pick(int count) { return rand() % count; }

/* Marks the view's bytes, and returns whether one already had the other mark. */
static bool paint(char *memory, const bdl_view *view, char mark) {
    const int item = bdl_item_size(view->dtype);
    bool met = false;
    for (int64_t position = 0; position < bdl_count(view); position++) {
        int64_t at = (char *)view->data - memory, rest = position;
        for (int d = 0; d < view->ndim; rest /= view->shape[d++])
            at += rest % view->shape[d] * view->strides[d] * item;
        for (int i = 0; i < item; i++) met |= (memory[at + i] |= mark) != mark;
    }
    return met;
}

static bdl_view any_view(char *memory, int record) {
    bdl_view view = {.dtype = pick(BDL_UINT8 + 1), .ndim = 1 + pick(3)};
    const int item = bdl_item_size(view.dtype);
    view.data = memory + SIZE / 2 + pick(2 * record / item) * item;
    for (int d = 0; d < view.ndim; d++) {
        view.shape[d] = 1 + pick(4);
        view.strides[d] = pick(2) ? pick(7) - 3 : (pick(5) - 2) * record / item;
    }
    return view;
}

void test_overlap(void) {
    char *memory = guarded(SIZE);
    int missed = 0, met = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        const int record = 8 * (1 + pick(9));
        const bdl_view a = any_view(memory, record), b = any_view(memory, record);
        memset(memory, 0, SIZE);
        paint(memory, &a, 1);
        if (paint(memory, &b, 2)) met++, missed += !bdl_may_overlap(&a, &b);
    }
    CHECK(missed == 0 && met > TRIALS / 10);

    /* Records of 36 bytes: two floats, then bytes up to the next record. */
    const bdl_view floats = {memory + 360, BDL_FLOAT32, 2, {5, 2}, {9, 1}};
    for (int start = 0; start < 10; start++) {
        const bdl_view forwards = {memory + 360 + start, BDL_UINT8, 3, {5, 4, 7}, {36, 1, 4}};
        const bdl_view backwards = {memory + 360 + 4 * 36 + start, BDL_UINT8, 2, {3, 28}, {-72, 1}};
        CHECK(bdl_may_overlap(&floats, &forwards) == (start != 8));
        CHECK(bdl_may_overlap(&backwards, &floats) == (start != 8));
    }
}
