/* What a context holds: the error message, the thread settings and scratch memory. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "base/memory.h"
#include "base/system.h"
#include "base/team.h"

enum { BDL_MESSAGE_SIZE = 512 };

/* Scratch memory for one operation. What doesn't fit in the arena comes from the heap, and the arena then
 * grows, so a repeated call allocates nothing. */
typedef struct {
    char *arena;
    size_t capacity;
    size_t used;    /* by the running operation, the heap included */
    void *overflow; /* a list of heap blocks */
    bool borrowed;  /* the arena is the caller's: it never grows, and running out of it is an error */
} bdl_scratch_memory;

struct bdl_context {
    int threads; /* 0 follows `choice`, or without one the process's default */
    const struct bdl_thread_choice *choice;
    bdl_parallel_for loop;
    void *pool;
    bdl_team team;
    enum { BDL_BACKOFF_BY_DEFAULT, BDL_BACKOFF_ON, BDL_BACKOFF_OFF } backoff;
    atomic_bool cancelled;
    bool cancellable; /* while a model runs: a typed function must not stop halfway */
    bdl_allocator allocator;
    bdl_scratch_memory scratch;
    char message[BDL_MESSAGE_SIZE];
};

/* The context itself or, for NULL, this thread's default one. */
bdl_context *bdl_resolve(bdl_context *context);

/* Sets the message and returns `status`. */
bdl_status bdl_report(bdl_context *context, bdl_status status, const char *format, ...) BDL_PRINTS(3, 4);

/* Uninitialised scratch, valid until bdl_release_scratch, or NULL if there is no memory. `bytes` is a
 * multiple of BDL_ALIGNMENT. */
void *bdl_take_scratch(bdl_context *context, size_t bytes);
void bdl_release_scratch(bdl_context *context);
