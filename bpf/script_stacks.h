/*
 * The steps through the frames of Ruby, PHP and Perl. See scripts.h.
 *
 * They share one loop, and the taking of marks, since the verifier goes through every turn of it.
 * What a turn leaves for the next is in the draft, so that the verifier's paths join again.
 */
#pragma once

#include "bpf/scripts.h"

#define RUBY_ENDS_CALL 0x20
#define RUBY_IS_NATIVE 0x80
#define RUBY_KIND_MASK 0x7fff0001
#define RUBY_PLACEHOLDER 0x79990001
#define PHP_ENDS_CALL (1 << 17)
#define PHP_IS_NATIVE 1
#define PERL_KIND_MASK 0xf
#define PERL_SUB 9
#define PERL_EVAL 11
#define PERL_STACK_BYTES (8 * 1024 * 1024)

SCRIPT_INLINE __u64 word_at(const struct script_draft *walk, __u64 address)
{
    __u64 word;
    script_read(walk->record.pid, &word, sizeof word, address);
    return word;
}

/*
 * Without a `state`, the context is that of the thread that holds the lock. Either way, the
 * recorder checks that the stack is the sample's.
 */
SCRIPT_INLINE void start_ruby(struct script_draft *walk, const struct ruby_walk *ruby, __u64 root,
                              __u64 state)
{
    if (!state)
        state = word_at(walk, word_at(walk, root) + ruby->main_ractor) + ruby->running;
    const __u64 context = word_at(walk, state);
    walk->record.stack_top = word_at(walk, context + ruby->native_top);
    walk->record.stack_size = word_at(walk, context + ruby->native_size) | 1; /* Always checked. */
    walk->frame = word_at(walk, context + ruby->frame);
    walk->limit =
        word_at(walk, context + ruby->stack) + word_at(walk, context + ruby->stack_words) * 8;
}

SCRIPT_INLINE void step_ruby(struct script_draft *walk, const struct ruby_walk *ruby,
                             struct script_frame *copy)
{
    const __u64 frame = walk->frame, next = frame + ruby->frame_size;
    const __u64 flags = word_at(walk, word_at(walk, frame + ruby->frame_locals));
    const __u64 is_real = mask_if_set((flags & RUBY_KIND_MASK) ^ RUBY_PLACEHOLDER) &
                          ~mask_if_set(flags & RUBY_IS_NATIVE);
    copy->code = word_at(walk, frame + ruby->frame_code) & is_real;
    copy->position = word_at(walk, frame + ruby->frame_position);
    copy->anchor = is_real & flags / RUBY_ENDS_CALL & 1;
    walk->frame = next & mask_if_at_least(walk->limit, next + 1);
}

SCRIPT_INLINE void step_php(struct script_draft *walk, const struct php_walk *php,
                            struct script_frame *copy)
{
    const __u64 frame = walk->frame, code = word_at(walk, frame + php->frame_code);
    const __u64 is_real = mask_if_set((word_at(walk, code) & 0xff) ^ PHP_IS_NATIVE);
    copy->code = code & is_real;
    copy->position = word_at(walk, frame + php->frame_position);
    copy->anchor = is_real & word_at(walk, frame + php->frame_flags) / PHP_ENDS_CALL & 1;
    walk->frame = word_at(walk, frame + php->frame_previous);
}

/* Contexts are in a list of arrays. `limit` is the place before the first of an array. */
SCRIPT_INLINE void open_perl_stack(struct script_draft *walk, const struct perl_walk *perl)
{
    const __u64 stack = walk->next_stack;
    const __u64 count = (__u32)(word_at(walk, stack + perl->stack_last) + 1);
    walk->limit = word_at(walk, stack + perl->stack_contexts) - perl->context_size;
    walk->frame = walk->limit + count * perl->context_size;
    walk->next_stack = word_at(walk, stack + perl->stack_previous);
}

SCRIPT_INLINE void start_perl(struct script_draft *walk, const struct perl_walk *perl, __u64 root)
{
    const __u64 interpreter = word_at(walk, root);
    walk->record.stack_top = word_at(walk, interpreter + perl->jump_buffer);
    walk->record.stack_size = PERL_STACK_BYTES;
    walk->call = word_at(walk, interpreter + perl->statement);
    walk->next_stack = word_at(walk, interpreter + perl->stack);
    open_perl_stack(walk, perl);
}

/* A context holds its caller's statement, which waits in `call` for the caller's own context. */
SCRIPT_INLINE void step_perl(struct script_draft *walk, const struct perl_walk *perl,
                             struct script_frame *copy)
{
    const __u64 context = walk->frame;
    copy->position = walk->call;
    if (context == walk->limit) {
        const __u64 goes_on = mask_if_set(walk->next_stack);
        copy->code = ~goes_on & PERL_NO_SUB;
        copy->anchor = ~goes_on & 1;
        open_perl_stack(walk, perl);
        walk->frame &= goes_on;
        return;
    }
    const __u64 type = word_at(walk, context),
                caller = word_at(walk, context + perl->context_caller);
    /* Until its first statement, the innermost context may still hold an earlier call's sub. */
    const __u64 has_begun = mask_if_set((caller ^ walk->call) | walk->record.count);
    const __u64 is_sub = has_begun & ~mask_if_set((type & PERL_KIND_MASK) ^ PERL_SUB);
    const __u64 is_text =
        has_begun & ~mask_if_set((type & (PERL_KIND_MASK | perl->block_flags)) ^ PERL_EVAL);
    copy->code = (word_at(walk, context + perl->context_sub) & is_sub) | (PERL_NO_SUB & is_text);
    copy->anchor = is_sub & ~mask_if_set(word_at(walk, context + perl->context_return)) & 1;
    walk->call ^= (walk->call ^ caller) & (is_sub | is_text);
    walk->frame = context - perl->context_size;
}

SCRIPT_INLINE void start_stack(struct script_draft *walk, const struct script_process *process,
                               __u64 state)
{
    if (process->kind == SCRIPT_RUBY)
        start_ruby(walk, &process->ruby, process->root, state);
    else if (walk->record.tid != walk->record.pid)
        walk->frame = 0;
    else if (process->kind == SCRIPT_PERL)
        start_perl(walk, &process->perl, process->root);
    else
        walk->frame = word_at(walk, process->root + process->php.frame);
}

SCRIPT_INLINE void copy_stack_frame(struct script_draft *walk, const struct script_process *process,
                                    struct script_frame *copy)
{
    const __u64 kind = *(const volatile __u64 *)&process->kind;
    if (kind == SCRIPT_RUBY)
        step_ruby(walk, &process->ruby, copy);
    else if (kind == SCRIPT_PHP)
        step_php(walk, &process->php, copy);
    else
        step_perl(walk, &process->perl, copy);
    if (!*(volatile __u64 *)&copy->code)
        return;
    copy->mark = script_mark_by_steps(walk->record.pid, process->steps, copy, walk->values);
}
