#include "converter/report/stack_filter.h"

#include "converter/report/code.h"
#include "lib/base/text.h"
#include "lib/profile/filter.h"

/* Sets of rules, with this bit for one that has been worked out. */
#define IS_KNOWN (1U << STACK_RULE_COUNT)
#define BIT(rule) (1U << (rule))

struct frame_matcher {
    const struct stack_filter *filter;
    struct profile *profile;
    struct code_source source;
    uint8_t *of_string;
    bool may_name_place;
};

static void frame_matcher_deinit(struct frame_matcher *matcher)
{
    code_source_deinit(&matcher->source);
    free(matcher->of_string);
}

static unsigned rules_of_string(struct frame_matcher *matcher, string_id id)
{
    if (!matcher->of_string[id]) {
        matcher->of_string[id] = IS_KNOWN;
        for (unsigned rule = 0; rule < STACK_RULE_COUNT; rule++)
            if (pattern_matches(&matcher->filter->patterns[rule],
                                profile_text(matcher->profile, id)))
                matcher->of_string[id] |= BIT(rule);
    }
    return matcher->of_string[id] & ~IS_KNOWN;
}

/* So that a row such as "libz.so+0x1a40" can be pasted back. */
static unsigned rules_of_place(struct frame_matcher *matcher, const struct pprof_location *location)
{
    unsigned rules = 0;
    if (!matcher->may_name_place)
        return 0;
    AUTO_FREE char *function = code_describe_place(&matcher->source, location, false);
    AUTO_FREE char *exact = code_describe_place(&matcher->source, location, true);
    for (unsigned rule = 0; rule < STACK_RULE_COUNT; rule++) {
        const struct pattern *pattern = &matcher->filter->patterns[rule];
        if (pattern->text && (strstr(pattern->text, "[unknown]") || strstr(pattern->text, "+0x")) &&
            (location->mapping || location->address) &&
            (pattern_matches(pattern, function) || pattern_matches(pattern, exact)))
            rules |= BIT(rule);
    }
    return rules;
}

/* Takes out the location's hidden lines. FILTER_HIDE is in the result only if nothing is left. */
static unsigned judge_location(struct frame_matcher *matcher, struct pprof_location *location,
                               unsigned *matched)
{
    const struct pprof_mapping *mapping = profile_mapping(matcher->profile, location->mapping);
    const unsigned whole =
        (mapping ? rules_of_string(matcher, mapping->file) : 0) | rules_of_place(matcher, location);
    unsigned rules = whole;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < location->line_count; i++) {
        const struct pprof_function *function =
            profile_function(matcher->profile, location->lines[i].function);
        const unsigned own = function ? rules_of_string(matcher, function->name) |
                                            rules_of_string(matcher, function->file)
                                      : 0;
        rules |= own;
        if (!((own | whole) & BIT(FILTER_HIDE)))
            location->lines[kept++] = location->lines[i];
    }
    *matched |= rules;
    if (kept)
        location->line_count = kept;
    return kept ? rules & ~BIT(FILTER_HIDE) : rules;
}

bool stack_filter_keeps(const struct stack_filter *filter, struct pprof_sample *sample)
{
    unsigned rules = 0;
    uint32_t depth = 0;
    for (uint32_t i = 0; i < sample->depth; i++) {
        rules |= filter->of_location[sample->stack[i]];
        if (!(filter->of_location[sample->stack[i]] & BIT(FILTER_HIDE)))
            sample->stack[depth++] = sample->stack[i];
    }
    const bool is_emptied = sample->depth && !depth;
    sample->depth = depth;
    return !is_emptied && !(rules & BIT(FILTER_IGNORE)) &&
           (rules & BIT(FILTER_FOCUS) || !filter->patterns[FILTER_FOCUS].text);
}

void stack_filter_judge(struct stack_filter *filter, struct profile *profile)
{
    SCOPED(frame_matcher_deinit)
    struct frame_matcher matcher = {
        filter, profile, {profile}, xcalloc(pool_count(&profile->strings), 1)};
    for (unsigned rule = 0; rule < STACK_RULE_COUNT; rule++) {
        const char *text = filter->patterns[rule].text;
        matcher.may_name_place |= text && (strstr(text, "[unknown]") || strstr(text, "+0x"));
        pattern_settle(&filter->patterns[rule], profile);
    }
    free(filter->of_location);
    filter->of_location = xcalloc(profile->locations.count + 1, 1);
    unsigned matched = 0;
    for (location_id id = 1; id <= profile->locations.count; id++)
        filter->of_location[id] =
            (uint8_t)judge_location(&matcher, profile_location(profile, id), &matched);
    for (unsigned rule = 0; rule < STACK_RULE_COUNT; rule++)
        filter->has_matched[rule] |= (matched & BIT(rule)) != 0;
}

static bool keeps(void *filter, struct pprof_sample *sample)
{
    return stack_filter_keeps(filter, sample);
}

void stack_filter_apply(struct stack_filter *filter, struct profile *profile)
{
    stack_filter_judge(filter, profile);
    profile_keep_samples_if(profile, keeps, filter);
}

void stack_filter_deinit(struct stack_filter *filter)
{
    for (unsigned rule = 0; rule < STACK_RULE_COUNT; rule++)
        pattern_deinit(&filter->patterns[rule]);
    free(filter->of_location);
}
