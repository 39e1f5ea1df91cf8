#include "lib/unwind/rule.h"

struct recipe *rule_save(struct rule *rule, uint8_t target, uint8_t base, int32_t offset,
                         bool loads)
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

void rule_for_entry(const struct arch *arch, struct rule *rule)
{
    const bool is_pushed = arch->link == NO_REGISTER;
    rule->kind = RULE_STEP;
    recipe_set(&rule->cfa, arch->sp, is_pushed ? arch->word_size : arch->cfa_bias, false);
    recipe_set(&rule->return_address, is_pushed ? arch->sp : arch->link, 0, is_pushed);
}

void rule_for_vdso_call(const struct arch *arch, struct rule *rule)
{
    rule->kind = RULE_STEP;
    rule->is_inexact = true;
    recipe_set(&rule->cfa, arch->sp, arch->vdso_call_frame_size + arch->word_size, false);
    recipe_set(&rule->return_address, BASE_CFA, -arch->word_size, true);
    rule_save(rule, arch->fp, arch->sp, 0, true);
}

void rule_for_frame_pointer(const struct arch *arch, struct rule *rule)
{
    const int32_t word = arch->word_size;
    rule->kind = RULE_STEP;
    rule->is_inexact = true;
    recipe_set(&rule->cfa, arch->fp, arch->record_offset + 2 * word, false);
    recipe_set(&rule->return_address, BASE_CFA, -word, true);
    rule_save(rule, arch->fp, BASE_CFA, -2 * word, true);
}

void rule_for_signal_return(const struct arch *arch, const struct signal_return *layout,
                            struct rule *rule)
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
