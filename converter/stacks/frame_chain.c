#include "converter/stacks/frame_chain.h"

#include "converter/stacks/moved_chain.h"
#include "converter/stacks/stack_frames.h"
#include "lib/unwind/module.h"

static const struct region *locate_return(struct stack_builder *builder, uint64_t *address)
{
    const uint64_t signed_address = *address;
    for (unsigned attempt = 0;; attempt++) {
        const struct region *region =
            stack_user_region(builder, arch_code_address(builder->arch, *address) - 1);
        if (region || !arch_strip_signature(builder->arch, signed_address, attempt, address))
            return region;
    }
}

/* With no region, the place has no module. */
static struct unwind_place place_in(struct stack_builder *builder, const struct region *region,
                                    uint64_t address)
{
    return region ? code_unwind_place(builder->code, region, address, PURPOSE_CODE)
                  : (struct unwind_place){0};
}

static enum return_kind check_return(struct stack_builder *builder, const struct region *region,
                                     uint64_t address)
{
    const bool is_thumb = address & 1 && builder->has_thumb_bit;
    const struct unwind_place place = place_in(builder, region, address - is_thumb);
    return place.module ? module_return_kind(place.module, place.file_offset, is_thumb)
                        : RETURN_UNKNOWN;
}

static bool was_injected(struct stack_builder *builder, uint64_t callee)
{
    const struct unwind_place place = place_in(builder, stack_user_region(builder, callee), callee);
    return place.module && module_is_injected_call(place.module, place.file_offset);
}

/* False if nothing can have returned to the address. `*callee` follows the last frame pushed. */
static bool push_caller(struct stack_builder *builder, uint64_t address, uint64_t *callee)
{
    const struct region *region = locate_return(builder, &address);
    /* Where every mapping was lost, there is nothing to judge by. */
    if (!region && builder->process->space.region_count)
        return false;
    const uint64_t after_call = builder->has_thumb_bit ? address & ~UINT64_C(1) : address;
    const frame_id id = stack_frame_in(builder, region, after_call - 1);
    struct frame_table *frames = &builder->code->store.frames;
    struct stack_frame *frame = frames_get(frames, id);
    if (!frame->return_kind)
        frame->return_kind =
            (uint8_t)(1 + (region ? check_return(builder, region, address) : RETURN_UNKNOWN));
    const enum return_kind kind = frame->return_kind - 1;
    if (kind == RETURN_IMPOSSIBLE && !was_injected(builder, *callee))
        return false;
    *callee = after_call - 1;
    if (kind == RETURN_IMPOSSIBLE || kind == RETURN_TRAMPOLINE) {
        stack_push_user(builder, after_call);
        return true;
    }
    if (region && region->owner.segment->binary->namer == NAMED_BY_FILE)
        *recent_frame_slot(frames->recent_callers, frame->key) =
            (struct recent_frame){frame->key.offset, frame->key.segment, id};
    vec_push(&builder->stack, id);
    return true;
}

/*
 * What push_caller would do, for as long as the addresses are in the last frame's region and were
 * checked lately. Most frames come this way, so all that the loop needs is in local variables.
 */
static void push_recent_callers(struct stack_builder *builder, struct cursor *chain,
                                uint64_t *callee)
{
    const struct region region = builder->recent;
    if (!region.owner.segment)
        return;
    struct recent_frame *recent = builder->code->store.frames.recent_callers;
    const uint64_t mask = ~(uint64_t)builder->has_thumb_bit;
    const uint32_t segment = region.owner.segment->number;
    vec_reserve(&builder->stack, chain->left / sizeof(uint64_t));
    frame_id *next = builder->stack.items + builder->stack.count;
    struct cursor rest = *chain;
    for (struct cursor ahead = rest; ahead.left; rest = ahead) {
        const uint64_t call = (cursor_u64(&ahead) & mask) - 1;
        const struct frame_key key = {region_file_offset(&region, call), segment};
        const struct recent_frame *slot = recent_frame_slot(recent, key);
        if (!region_holds(&region, call) || !recent_frame_is(slot, key))
            break;
        *next++ = slot->id;
        *callee = call;
    }
    builder->stack.count = (size_t)(next - builder->stack.items);
    *chain = rest;
}

static bool read_link_register(const struct stack_builder *builder,
                               const struct recorded_event *event, const struct perf_sample *sample,
                               uint64_t *link)
{
    const uint64_t link_bit = UINT64_C(1) << arch_arm64.link;
    if (builder->arch != &arch_arm64 || sample->register_abi != REGISTER_ABI_64 ||
        !(event->user_register_mask & link_bit))
        return false;
    const int earlier = __builtin_popcountll(event->user_register_mask & (link_bit - 1));
    struct cursor value = cursor_at(sample->registers, (uint64_t)earlier * sizeof(uint64_t));
    *link = cursor_u64(&value);
    return true;
}

/*
 * The link register is the caller until the leaf saves it. After that it is the first entry of the
 * chain, or else what a call made by the leaf left there, which points back into the leaf.
 */
static bool link_is_missing_caller(struct stack_builder *builder, uint64_t leaf, uint64_t link,
                                   uint64_t first_in_chain)
{
    const struct region *link_region = locate_return(builder, &link);
    const struct code_segment *link_segment = link_region ? link_region->owner.segment : NULL;
    locate_return(builder, &first_in_chain);
    const struct region *region = stack_user_region(builder, leaf);
    if (!region || !link_segment || link == first_in_chain)
        return false;
    const struct unwind_place place = place_in(builder, region, leaf);
    const struct unwind_rule *rule = place.module && module_arch(place.module) == builder->arch
                                         ? module_rule(place.module, place.file_offset, true)
                                         : NULL;
    if (rule && rule->kind == RULE_STEP && !rule->return_address.loads)
        return rule->return_address.base == builder->arch->link;
    return link_segment->binary != region->owner.segment->binary;
}

/* Whether the binary shows that the last frame of a chain has a caller. */
static bool ends_early(struct stack_builder *builder, uint64_t last, bool is_leaf)
{
    const struct unwind_place place = place_in(builder, stack_user_region(builder, last), last);
    return place.module &&
           !module_may_end_chain(place.module, place.file_offset + !is_leaf, is_leaf);
}

/* False if no chain was asked for, or if the kernel's limit may have ended it. */
static bool was_walked_to_its_end(const struct recorded_event *event,
                                  const struct perf_sample *sample)
{
    const size_t limit = event->most_frames ? event->most_frames : KERNEL_MOST_FRAMES;
    return sample->call_chain.left && sample->call_chain.left / sizeof(uint64_t) <= limit;
}

/* Nearly all chains end at one of a few frames, so the answer for those is kept. */
static bool stack_ends_early(struct stack_builder *builder, uint64_t last, bool is_leaf)
{
    const frame_id id = builder->stack.count ? *vec_last(&builder->stack) : 0;
    frame_id *known = &builder->roots[id % COUNT_OF(builder->roots)];
    if (!is_leaf && id && *known == id)
        return false;
    const bool is_early = ends_early(builder, last, is_leaf);
    *known = is_leaf || is_early ? *known : id;
    return is_early;
}

static bool follow_moved(struct stack_builder *builder, uint64_t leaf, struct cursor *chain)
{
    uint64_t last = leaf;
    moved_chain_push(builder, chain, &last);
    if (!ends_early(builder, last, last == leaf))
        return true;
    stack_stop_short(builder, STOP_UNEXPLAINED, last);
    return false;
}

bool frame_chain_follow(struct stack_builder *builder, const struct recorded_event *event,
                        const struct perf_sample *sample, uint64_t leaf, struct cursor *chain)
{
    const struct cursor callers = *chain;
    const size_t depth = builder->stack.count;
    uint64_t callee = leaf, link;
    struct cursor ahead = *chain;
    if (read_link_register(builder, event, sample, &link) &&
        link_is_missing_caller(builder, leaf, link, cursor_u64(&ahead)))
        push_caller(builder, link, &callee);
    for (;; *chain = ahead) {
        push_recent_callers(builder, chain, &callee);
        ahead = *chain;
        const uint64_t address = cursor_u64(&ahead);
        if (!chain->left || address >= CONTEXT_LOWEST)
            break;
        if (push_caller(builder, address, &callee))
            continue;
        if (moved_chain_is_in_call(builder, address) && moved_chain_is_likely(builder, callers)) {
            builder->stack.count = depth;
            *chain = callers;
            return follow_moved(builder, leaf, chain);
        }
        /* A thread's first frame record has a return address of zero. */
        if (address || stack_ends_early(builder, callee, callee == leaf))
            stack_stop_short(builder, STOP_BROKEN_FRAME_CHAIN, callee);
        return false;
    }
    if (chain->left || !was_walked_to_its_end(event, sample) ||
        !stack_ends_early(builder, callee, callee == leaf))
        return true;
    stack_stop_short(builder, STOP_BROKEN_FRAME_CHAIN, callee);
    return false;
}
