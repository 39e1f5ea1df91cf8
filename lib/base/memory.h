/*
 * Allocation that never returns NULL, and release at the end of a scope.
 *
 * The rest of this folder builds on it, and knows nothing of profiles. error.h is the one error
 * type, and observer.h carries warnings. vec.h, map.h, table.h, pool.h and arena.h are the
 * containers. Bytes come in through source.h, are parsed with cursor.h or lines.h, and go out
 * through output.h. limits.h bounds what input may ask for.
 */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, format_index + 1)))
#define VPRINTF_LIKE(format_index) __attribute__((format(printf, format_index, 0)))
#define MUST_CHECK __attribute__((warn_unused_result))

#define CACHE_LINE_BYTES 64
#define SMALLEST_PAGE_BYTES 4096

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/*
 * Supplied by the program, which reports the failure and exits. Nothing needs undoing first: an
 * output has no name until it is whole (output.h). A size taken from input must be checked against
 * a limit before it is allocated, so that damage is an error and not an exit.
 */
_Noreturn void out_of_memory(void);

/*
 * Runs out of memory unless this much more can be mapped. It is for a failure that does not give
 * its cause, and is safe in a signal handler.
 */
void memory_require_room(size_t size);

#define NEVER_NULL __attribute__((returns_nonnull))
NEVER_NULL void *xmalloc(size_t size);
NEVER_NULL void *xcalloc(size_t count, size_t size);
/*
 * xcalloc, for memory that will all be read and then written. A fresh page that is read first
 * faults twice, and the second fault interrupts every other thread.
 */
NEVER_NULL void *xcalloc_touched(size_t count, size_t size);
NEVER_NULL void *xreallocarray(void *items, size_t count, size_t size);
NEVER_NULL void *xmemdup(const void *bytes, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t limit);
NEVER_NULL char *xasprintf(const char *format, ...) PRINTF_LIKE(1);
NEVER_NULL char *xvasprintf(const char *format, va_list arguments) VPRINTF_LIKE(1);

/* A zeroed object on the heap. */
#define NEW(type) ((type *)xcalloc(1, sizeof(type)))

/*
 * `AUTO(thing_destroy) struct thing *thing` releases a pointer when it leaves scope, once
 * DEFINE_AUTO has declared that pair. `SCOPED(thing_deinit) struct thing thing` does so for a
 * value. TAKE hands a pointer over to a new owner.
 */
#define DEFINE_AUTO(type, release)                                                                 \
    __attribute__((unused)) static inline void release##_at_scope_end(__typeof__(type) *pointer)   \
    {                                                                                              \
        if (*pointer)                                                                              \
            release(*pointer);                                                                     \
    }
#define AUTO(release) __attribute__((cleanup(release##_at_scope_end), unused))
#define SCOPED(deinit) __attribute__((cleanup(deinit), unused))
#define TAKE(pointer)                                                                              \
    __extension__({                                                                                \
        __typeof__(pointer) taken_ = (pointer);                                                    \
        (pointer) = NULL;                                                                          \
        taken_;                                                                                    \
    })

void free_at_scope_end(void *pointer_to_pointer);
#define AUTO_FREE __attribute__((cleanup(free_at_scope_end), unused))
