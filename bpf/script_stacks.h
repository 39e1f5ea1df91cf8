/*
 * Copies the frames of Ruby, PHP and Perl. See scripts.h.
 *
 * They share one loop, and the taking of marks, since the verifier goes through every turn of it.
 * What a turn leaves for the next is in the draft, so that the verifier's paths join again.
 */
#pragma once

#include "bpf/script_marks.h"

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

static __always_inline __u64 word_at(__u64 address)
{
    __u64 word;
    bpf_probe_read_user(&word, sizeof word, (const void *)address);
    return word;
}

/* The context of the thread that holds the lock. The recorder checks that the stack is its own. */
static __always_inline void start_ruby(struct script_draft *walk, const struct ruby_walk *ruby,
                                       __u64 root)
{
    const __u64 context = word_at(word_at(word_at(root) + ruby->main_ractor) + ruby->running);
    walk->record.stack_top = word_at(context + ruby->native_top);
    walk->record.stack_size = word_at(context + ruby->native_size) | 1; /* Always checked. */
    walk->frame = word_at(context + ruby->frame);
    walk->limit = word_at(context + ruby->stack) + word_at(context + ruby->stack_words) * 8;
}

static __always_inline void step_ruby(struct script_draft *walk, const struct ruby_walk *ruby,
                                      struct script_frame *copy)
{
    const __u64 frame = walk->frame, next = frame + ruby->frame_size;
    const __u64 flags = word_at(word_at(frame + ruby->frame_locals));
    const __u64 is_real = mask_if_set((flags & RUBY_KIND_MASK) ^ RUBY_PLACEHOLDER) &
                          ~mask_if_set(flags & RUBY_IS_NATIVE);
    copy->code = word_at(frame + ruby->frame_code) & is_real;
    copy->position = word_at(frame + ruby->frame_position);
    copy->anchor = is_real & flags / RUBY_ENDS_CALL & 1;
    walk->frame = next & mask_if_at_least(walk->limit, next + 1);
}

static __always_inline void step_php(struct script_draft *walk, const struct php_walk *php,
                                     struct script_frame *copy)
{
    const __u64 frame = walk->frame, code = word_at(frame + php->frame_code);
    const __u64 is_real = mask_if_set((word_at(code) & 0xff) ^ PHP_IS_NATIVE);
    copy->code = code & is_real;
    copy->position = word_at(frame + php->frame_position);
    copy->anchor = is_real & word_at(frame + php->frame_flags) / PHP_ENDS_CALL & 1;
    walk->frame = word_at(frame + php->frame_previous);
}

/* Contexts are in a list of arrays. `limit` is the place before the first of an array. */
static __always_inline void open_perl_stack(struct script_draft *walk, const struct perl_walk *perl)
{
    const __u64 stack = walk->next_stack;
    const __u64 count = (__u32)(word_at(stack + perl->stack_last) + 1);
    walk->limit = word_at(stack + perl->stack_contexts) - perl->context_size;
    walk->frame = walk->limit + count * perl->context_size;
    walk->next_stack = word_at(stack + perl->stack_previous);
}

static __always_inline void start_perl(struct script_draft *walk, const struct perl_walk *perl,
                                       __u64 root)
{
    const __u64 interpreter = word_at(root);
    walk->record.stack_top = word_at(interpreter + perl->jump_buffer);
    walk->record.stack_size = PERL_STACK_BYTES;
    walk->call = word_at(interpreter + perl->statement);
    walk->next_stack = word_at(interpreter + perl->stack);
    open_perl_stack(walk, perl);
}

/* A context holds its caller's statement, which waits in `call` for the caller's own context. */
static __always_inline void step_perl(struct script_draft *walk, const struct perl_walk *perl,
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
    const __u64 type = word_at(context), caller = word_at(context + perl->context_caller);
    /* Until its first statement, the innermost context may still hold an earlier call's sub. */
    const __u64 has_begun = mask_if_set((caller ^ walk->call) | walk->record.count);
    const __u64 is_sub = has_begun & ~mask_if_set((type & PERL_KIND_MASK) ^ PERL_SUB);
    const __u64 is_text =
        has_begun & ~mask_if_set((type & (PERL_KIND_MASK | perl->block_flags)) ^ PERL_EVAL);
    copy->code = (word_at(context + perl->context_sub) & is_sub) | (PERL_NO_SUB & is_text);
    copy->anchor = is_sub & ~mask_if_set(word_at(context + perl->context_return)) & 1;
    walk->call ^= (walk->call ^ caller) & (is_sub | is_text);
    walk->frame = context - perl->context_size;
}

static __always_inline void start_stack(struct script_draft *walk,
                                        const struct script_process *process)
{
    if (process->kind == SCRIPT_RUBY)
        start_ruby(walk, &process->ruby, process->root);
    else if (walk->record.tid != walk->record.pid)
        walk->frame = 0;
    else if (process->kind == SCRIPT_PERL)
        start_perl(walk, &process->perl, process->root);
    else
        walk->frame = word_at(process->root + process->php.frame);
}

static __always_inline void copy_stack_frame(struct script_draft *walk,
                                             const struct script_process *process,
                                             struct seen_marks *seen, struct script_frame *copy)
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
    copy->mark = script_mark_by_steps(0, process->steps, copy, walk->values);
    note_seen(walk, seen, copy->mark);
}
