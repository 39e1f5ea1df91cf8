#include "cmd/steps/selection.h"

#include <inttypes.h>
#include <stdio.h>

#include "cmd/cli/flags.h"
#include "lib/profile/filter.h"

static const struct flag flag_sample_type = {
    "sample-type", 0, "NAME", "use this sample type, by name or position (default: the profile's)"};
static const struct flag flag_label = {
    "label", 0, "KEY=VALUE",
    "keep only the samples with this label; KEY!=VALUE drops them; may be repeated"};

const struct flag *const selection_flags[] = {&flag_sample_type, &flag_label, NULL};

struct condition {
    char *key;
    const char *value;
    bool excludes;
};
typedef VEC(struct condition) condition_list;

static void conditions_deinit(condition_list *conditions)
{
    vec_each (condition, conditions)
        free(condition->key);
    vec_free(conditions);
}

static struct error *read_conditions(const struct invocation *invocation,
                                     condition_list *conditions)
{
    vec_each (given, &invocation->flags) {
        if (given->flag != &flag_label)
            continue;
        const char *text = given->value;
        const size_t sign = strcspn(text, "=");
        const bool excludes = sign && text[sign - 1] == '!';
        if (!text[sign] || sign == (size_t)excludes)
            return error_new(ERROR_USAGE, "--label takes KEY=VALUE or KEY!=VALUE, not '%s'", text);
        vec_push(conditions,
                 (struct condition){xstrndup(text, sign - excludes), text + sign + 1, excludes});
    }
    return NULL;
}

static bool has_label(const struct profile *profile, struct label_set set,
                      const struct condition *condition)
{
    for (uint32_t i = 0; i < set.count; i++) {
        const struct pprof_label *label = &set.labels[i];
        if (!text_equals(profile_text(profile, label->key), condition->key))
            continue;
        char number[sizeof "-9223372036854775808"];
        (void)snprintf(number, sizeof number, "%" PRId64, label->number);
        if (text_equals(label->text ? profile_text(profile, label->text) : number,
                        condition->value))
            return true;
    }
    return false;
}

/* Values for one key are alternatives, and every key must be satisfied. */
static bool meets_conditions(void *context, const struct profile *profile, struct label_set labels)
{
    const condition_list *conditions = context;
    vec_each (condition, conditions) {
        bool is_met = condition->excludes && !has_label(profile, labels, condition);
        vec_each (other, conditions)
            is_met |= !condition->excludes && !other->excludes &&
                      text_equals(other->key, condition->key) && has_label(profile, labels, other);
        if (!is_met)
            return false;
    }
    return true;
}

/* The keys that the profile has, or the values of `key` if that is one of them. */
static struct error *with_label_list(struct error *error, const struct profile *profile,
                                     const char *key)
{
    enum {
        MOST_LISTED = 8
    };
    SCOPED(text_list_deinit) text_list keys = {0};
    SCOPED(text_list_deinit) text_list values = {0};
    vec_each (set, &profile->label_sets) {
        for (const struct pprof_label *label = set->labels; label < set->labels + set->count;
             label++) {
            const char *own_key = profile_text(profile, label->key);
            if (keys.count < MOST_LISTED && !text_list_contains(&keys, own_key))
                vec_push(&keys, xstrdup(own_key));
            if (values.count == MOST_LISTED || !text_equals(own_key, key))
                continue;
            AUTO_FREE char *value = label->text ? xstrdup(profile_text(profile, label->text))
                                                : xasprintf("%" PRId64, label->number);
            if (!text_list_contains(&values, value))
                vec_push(&values, TAKE(value));
        }
    }
    AUTO_VEC byte_buffer list = {0};
    vec_each (item, values.count ? &values : &keys)
        buffer_printf(&list, "%s%s", list.count ? ", " : "", *item);
    if (values.count)
        return error_hint(error, "its values for %s include: %s", key, buffer_text(&list));
    return error_hint(error, "its labels are: %s; --labels chooses those of a recording",
                      keys.count ? buffer_text(&list) : "none");
}

const char *selection_type(const struct invocation *invocation)
{
    return flag_value(invocation, &flag_sample_type, NULL);
}

/* Each of a recording's several events has a count beside its weight. */
static bool is_event(const struct profile *profile, const char *type)
{
    AUTO_FREE char *count = xasprintf("%s_samples", type);
    vec_each (other, &profile->sample_types)
        if (text_equals(profile_text(profile, other->type), count))
            return true;
    return false;
}

void selection_mention_events(const struct invocation *invocation, const struct profile *profile,
                              const char *name)
{
    if (selection_type(invocation))
        return;
    AUTO_VEC byte_buffer list = {0};
    const size_t shown = profile_default_type(profile);
    for (size_t i = 0; i < profile->sample_types.count; i++) {
        const char *type = profile_text(profile, profile->sample_types.items[i].type);
        if (i != shown && is_event(profile, type))
            buffer_printf(&list, "%s%s", list.count ? ", " : "", type);
    }
    if (list.count)
        console_say(invocation->console, "%s also has %s; --sample-type chooses what is shown",
                    name, buffer_text(&list));
}

static bool has_key(const struct profile *profile, const char *key)
{
    vec_each (set, &profile->label_sets)
        for (uint32_t i = 0; i < set->count; i++)
            if (text_equals(profile_text(profile, set->labels[i].key), key))
                return true;
    return false;
}

static struct error *read_filtered(struct invocation *invocation, const char *path,
                                   struct finder *finder, condition_list *conditions,
                                   struct input *input)
{
    TRY(read_conditions(invocation, conditions));
    TRY(input_read(invocation, path, DEMAND_ANY, finder, input));
    vec_each (condition, conditions)
        if (condition->excludes && !has_key(input->profile, condition->key))
            console_warn(invocation->console,
                         "%s has no label '%s', so --label drops nothing by it",
                         source_name(input->source), condition->key);
    if (conditions->count)
        profile_keep_samples(input->profile, meets_conditions, conditions);
    return NULL;
}

struct error *selection_read_part(struct invocation *invocation, const char *path,
                                  struct finder *finder, struct input *input)
{
    SCOPED(conditions_deinit) condition_list conditions = {0};
    return read_filtered(invocation, path, finder, &conditions, input);
}

struct error *selection_read(struct invocation *invocation, const char *path, struct finder *finder,
                             struct input *input)
{
    SCOPED(conditions_deinit) condition_list conditions = {0};
    TRY(read_filtered(invocation, path, finder, &conditions, input));
    if (input->profile->samples.count || flag_given(invocation, &flag_allow_empty))
        return NULL;
    const char *name = source_name(input->source);
    if (!conditions.count)
        return error_hint(error_new(ERROR_INPUT, "%s has no samples", name),
                          "--allow-empty accepts this");
    return with_label_list(error_new(ERROR_INPUT, "--label leaves no samples in %s", name),
                           input->profile, conditions.items[0].key);
}

struct error *selection_check_operands(const struct invocation *invocation)
{
    size_t count = 0;
    vec_each (operand, &invocation->operands)
        count += text_equals(*operand, "-");
    return count > 1 ? error_new(ERROR_USAGE, "only one input can be standard input") : NULL;
}
