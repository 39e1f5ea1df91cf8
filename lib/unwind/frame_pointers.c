/* Going on past the end of the stack's copy, along the kernel's chain of frame pointers. */
#include "lib/unwind/module.h"
#include "lib/unwind/walk.h"

/*
 * Follows the frame records inside the copy as the kernel did, and steps the chain over each. True
 * if the two agree all the way, and the first record outside the copy holds the address wanted.
 */
static bool skip_copied_records(struct frame_state *frame, uint64_t fp, struct cursor *chain,
                                uint64_t wanted_slot)
{
    const struct arch *arch = frame->arch;
    while (chain->left) {
        const uint64_t record = frame_wrap(frame, fp + (uint64_t)(int64_t)arch->record_offset);
        uint64_t copied;
        if (record + arch->word_size == wanted_slot)
            return true;
        if (!frame_load(frame, record + arch->word_size, &copied) ||
            !frame_load(frame, record, &fp))
            return false;
        /* The kernel strips a pointer's signature, which is above any user address. */
        if ((copied ^ cursor_u64(chain)) << (arch->signs_pointers ? 28 : 0))
            return false;
    }
    return false;
}

/* Whether the function keeps a frame record, so that the chain's next entry is its caller. */
static bool keeps_frame_record(const struct arch *arch, const struct unwind_rule *rule)
{
    if (rule->kind != RULE_STEP || rule->is_signal_return || !rule->return_address.loads ||
        (arch->record_tops_frame && rule->cfa.base != arch->fp))
        return false;
    for (uint8_t i = 0; i < rule->saved_count; i++)
        if (rule->saved[i].target == arch->fp)
            return rule->saved[i].offset + arch->word_size == rule->return_address.offset;
    return false;
}

/* The C library's code that does so keeps no frame record, and often has no symbol either. */
static bool called_main(const struct unwind_sample *sample, const struct unwind_result *result)
{
    struct unwind_place place;
    return sample->locate(sample->context, result->frames[result->count - 2].address - 1, &place) &&
           place.module && module_is_main(place.module, place.file_offset);
}

/* False where the chain can be trusted no further. */
static bool push_caller(const struct unwind_sample *sample, uint64_t address,
                        struct unwind_result *result)
{
    struct unwind_place place;
    if (result->count == LIMIT_UNWIND_FRAMES ||
        !sample->locate(sample->context, address - 1, &place))
        return false;
    const uint64_t offset = place.file_offset + 1;
    if (place.module && module_return_kind(place.module, offset, false) == RETURN_IMPOSSIBLE)
        return false;
    result->frames[result->count++] = (struct unwind_frame){address};
    if (!place.module)
        return true;
    if (module_arch(place.module) != sample->arch)
        return false;
    const struct unwind_rule *rule = module_rule(place.module, offset, false);
    const bool goes_on = keeps_frame_record(sample->arch, rule);
    if (rule->kind == RULE_ROOT || (!goes_on && module_may_end_chain(place.module, offset, false) &&
                                    called_main(sample, result)))
        result->end = STOP_AT_ROOT;
    return goes_on;
}

void walk_past_copy(struct stack_walk *walk, uint64_t first_fp, struct unwind_result *result)
{
    struct frame_state frame = walk->frame;
    struct cursor chain = walk->sample->frame_chain;
    /* It starts with the sample's own address. */
    cursor_skip(&chain, sizeof(uint64_t));
    if (walk->is_on_goroutine ||
        !skip_copied_records(&frame, first_fp, &chain, walk->frame.unreadable_address))
        return;
    result->went_past_copy = true;
    while (chain.left && push_caller(walk->sample, cursor_u64(&chain), result))
        continue;
}
