#include "cmd/cli/allocator.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>

#include "lib/base/limits.h"
#include "lib/base/memory.h"

/* A sanitizer has an allocator and a fault handler of its own. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define IS_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define IS_SANITIZED
#endif
#endif

#if defined(__GLIBC__) && !defined(IS_SANITIZED)

/* A static program cannot define what the C library does, so there the linker renames. */
#ifdef STATIC_PROGRAM
#define OURS(name) __asm__("__wrap_" name)
#define THEIRS(name) __asm__("__real_" name)
#else
#define OURS(name) __asm__(name)
#define THEIRS(name) __asm__("__libc_" name)
#endif

/* More at once is a damaged file's claim, which the library then reports. */
#define LARGEST_PLAUSIBLE (1024 * MIB)
#define HANDLER_STACK_BYTES (64 * KIB)
#define LARGEST_FRAME (256 * KIB)

void *plain_malloc(size_t size) THEIRS("malloc");
void *plain_calloc(size_t count, size_t size) THEIRS("calloc");
void *plain_realloc(void *old, size_t size) THEIRS("realloc");
void *guarded_malloc(size_t size) OURS("malloc");
void *guarded_calloc(size_t count, size_t size) OURS("calloc");
void *guarded_realloc(void *old, size_t size) OURS("realloc");

static void *guard(void *allocation, size_t size)
{
    if (!allocation && size && size <= LARGEST_PLAUSIBLE)
        out_of_memory();
    return allocation;
}

void *guarded_malloc(size_t size)
{
    return guard(plain_malloc(size), size);
}

void *guarded_calloc(size_t count, size_t size)
{
    size_t total;
    const bool overflows = __builtin_mul_overflow(count, size, &total);
    return guard(plain_calloc(count, size), overflows ? SIZE_MAX : total);
}

void *guarded_realloc(void *old, size_t size)
{
    return guard(plain_realloc(old, size), size);
}

#ifndef STATIC_PROGRAM

/* The rest of the family, so that a preloaded allocator never gets a block of the C library's. */
void plain_free(void *allocation) THEIRS("free");
void *plain_memalign(size_t alignment, size_t size) THEIRS("memalign");
void guarded_free(void *allocation) OURS("free");
void *guarded_memalign(size_t alignment, size_t size) OURS("memalign");
void *guarded_aligned_alloc(size_t alignment, size_t size) OURS("aligned_alloc");
int guarded_posix_memalign(void **allocation, size_t alignment, size_t size) OURS("posix_memalign");

void guarded_free(void *allocation)
{
    plain_free(allocation);
}

void *guarded_memalign(size_t alignment, size_t size)
{
    return guard(plain_memalign(alignment, size), size);
}

void *guarded_aligned_alloc(size_t alignment, size_t size)
{
    return guarded_memalign(alignment, size);
}

int guarded_posix_memalign(void **allocation, size_t alignment, size_t size)
{
    *allocation = guarded_memalign(alignment, size);
    return *allocation ? 0 : ENOMEM;
}

#endif

/* Any other fault takes its default course. */
static void on_fault(int signal_number)
{
    memory_require_room(LARGEST_FRAME);
    (void)raise(signal_number);
}

void allocator_guard_stack(void)
{
    const stack_t stack = {.ss_sp = xmalloc(HANDLER_STACK_BYTES), .ss_size = HANDLER_STACK_BYTES};
    const struct sigaction action = {.sa_handler = on_fault, .sa_flags = SA_ONSTACK | SA_RESETHAND};
    if (sigaltstack(&stack, NULL) == 0)
        sigaction(SIGSEGV, &action, NULL);
}

#else

void allocator_guard_stack(void)
{
}

#endif
