#include "converter/stacks/moved_chain.h"

#include "converter/stacks/stack_frames.h"
#include "lib/unwind/module.h"

static struct unwind_place place_of(struct stack_builder *builder, uint64_t address)
{
    const struct region *region = stack_user_region(builder, address);
    return region ? code_unwind_place(builder->code, region, address, PURPOSE_CODE)
                  : (struct unwind_place){0};
}

/* An odd offset is one in Thumb code, where there is such a thing. */
static enum return_kind kind_at(struct unwind_module *module, uint64_t offset)
{
    const bool is_thumb = offset & 1 && module_arch(module)->has_thumb_bit;
    return module_return_kind(module, offset - is_thumb, is_thumb);
}

static bool is_in_call(struct unwind_place place)
{
    const struct arch *arch = module_arch(place.module);
    const uint64_t offset = place.file_offset;
    /* Tools step back by one byte, or by two to get past the Thumb bit, or by a whole call. */
    if (arch == &arch_arm64)
        return kind_at(place.module, (offset | 3) + 1) == RETURN_AFTER_CALL;
    return kind_at(place.module, offset + 1) == RETURN_AFTER_CALL ||
           (arch->link != NO_REGISTER && kind_at(place.module, offset + 2) == RETURN_AFTER_CALL);
}

static bool can_tell(struct unwind_place place)
{
    return place.module && module_arch(place.module) &&
           kind_at(place.module, place.file_offset) != RETURN_UNKNOWN;
}

bool moved_chain_is_in_call(struct stack_builder *builder, uint64_t address)
{
    const struct unwind_place place = place_of(builder, address);
    return place.module && module_arch(place.module) && is_in_call(place);
}

static bool next_caller(struct cursor *callers, uint64_t *address)
{
    struct cursor ahead = *callers;
    *address = cursor_u64(&ahead);
    if (!callers->left || *address >= CONTEXT_LOWEST)
        return false;
    *callers = ahead;
    return true;
}

/* Not all need be: the frames around a signal are in no call. */
bool moved_chain_is_likely(struct stack_builder *builder, struct cursor callers)
{
    size_t checked = 0, in_call = 0, after_call = 0;
    for (uint64_t address; next_caller(&callers, &address);) {
        const struct unwind_place place = place_of(builder, address);
        if (!can_tell(place))
            continue;
        checked++;
        in_call += is_in_call(place);
        after_call += kind_at(place.module, place.file_offset) == RETURN_AFTER_CALL;
    }
    return 2 * in_call > checked && in_call > after_call;
}

void moved_chain_push(struct stack_builder *builder, struct cursor *callers, uint64_t *last)
{
    for (uint64_t address; next_caller(callers, &address);) {
        /* An unwinder that runs off the root reports a zero. */
        if (!address)
            continue;
        stack_push_user(builder, address);
        *last = address;
    }
}
