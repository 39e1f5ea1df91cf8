#include "lib/unwind/rule.h"

#include "lib/base/memory.h"

struct register_rule *rule_save(struct unwind_rule *rule, uint8_t target, uint8_t base,
                                int32_t offset, bool loads)
{
    uint8_t index = 0;
    while (index < rule->saved_count && rule->saved[index].target != target)
        index++;
    if (index == rule->saved_count)
        rule->saved_count++;
    rule->saved[index].target = target;
    recipe_set(&rule->saved[index], base, offset, loads);
    return &rule->saved[index];
}

static bool is_word_by_cfa(const struct register_rule *recipe)
{
    return recipe->base == BASE_CFA && recipe->loads;
}

void rule_find_save_area(const struct arch *arch, struct unwind_rule *rule)
{
    if (rule->kind != RULE_STEP || rule->is_inexact || rule->is_signal_return ||
        rule->caller_is_interrupted || rule->is_root_in_new_thread || rule->cfa.loads ||
        rule->cfa.base >= REGISTER_COUNT || !is_word_by_cfa(&rule->return_address))
        return;
    int32_t lowest = rule->return_address.offset, highest = lowest;
    for (uint8_t i = 0; i < rule->saved_count; i++) {
        if (!is_word_by_cfa(&rule->saved[i]))
            return;
        lowest = MIN_OF(lowest, rule->saved[i].offset);
        highest = MAX_OF(highest, rule->saved[i].offset);
    }
    const int64_t size = (int64_t)highest - lowest + arch->word_size;
    if (size <= UINT32_MAX)
        rule->save_area = (struct save_area){lowest, (uint32_t)size};
}

void rule_for_entry(const struct arch *arch, struct unwind_rule *rule)
{
    const bool is_pushed = arch->link == NO_REGISTER;
    rule->kind = RULE_STEP;
    recipe_set(&rule->cfa, arch->sp, is_pushed ? arch->word_size : arch->cfa_bias, false);
    recipe_set(&rule->return_address, is_pushed ? arch->sp : arch->link, 0, is_pushed);
}

void rule_for_vdso_call(const struct arch *arch, struct unwind_rule *rule)
{
    rule->kind = RULE_STEP;
    rule->is_inexact = true;
    recipe_set(&rule->cfa, arch->sp, arch->vdso_call_frame_size + arch->word_size, false);
    recipe_set(&rule->return_address, BASE_CFA, -arch->word_size, true);
    rule_save(rule, arch->fp, arch->sp, 0, true);
}

void rule_for_frame_pointer(const struct arch *arch, struct unwind_rule *rule)
{
    const int32_t word = arch->word_size;
    rule->kind = RULE_STEP;
    rule->is_inexact = true;
    recipe_set(&rule->cfa, arch->fp, arch->record_offset + 2 * word, false);
    recipe_set(&rule->return_address, BASE_CFA, -word, true);
    rule_save(rule, arch->fp, BASE_CFA, -2 * word, true);
}

void rule_for_signal_return(const struct arch *arch, const struct signal_return *layout,
                            struct unwind_rule *rule)
{
    rule->kind = RULE_STEP;
    rule->is_signal_return = rule->caller_is_interrupted = true;
    recipe_set(&rule->cfa, arch->sp, layout->registers_offset, false);
    for (int32_t i = 0; i < arch->signal_order.count; i++) {
        const uint8_t target = arch->signal_order.numbers[i];
        if (target == arch->pc)
            recipe_set(&rule->return_address, BASE_CFA, i * arch->word_size, true);
        else if (target != NO_REGISTER)
            rule_save(rule, target, BASE_CFA, i * arch->word_size, true);
    }
}
