/* The tables that one OTLP request shares. Each holds only what the request uses, and that once. */
#pragma once

#include <otlp.pb-c.h>

#include "converter/export/source.h"
#include "lib/profile/conventions.h"

/* Messages, told apart by their encoding. */
struct otlp_table {
    VEC(void *) messages;
    struct string_pool encodings; /* The empty one is 0, as the protocol has it. */
};

struct otlp_dictionary {
    const struct profile *profile;
    struct fallback_ids ids;
    const char *generated_type; /* The frame type of generated code. */
    struct arena arena;         /* Holds the messages. */
    struct string_pool strings;
    struct otlp_table mappings, locations, functions, attributes, stacks;
    int32_t *of_mapping, *of_location; /* By the profile's IDs; 0 until used. */
    byte_buffer scratch;
};

struct otlp_dictionary otlp_dictionary_of(const struct profile *profile);
void otlp_dictionary_deinit(struct otlp_dictionary *dictionary);

/* Copies that last as long as the dictionary. Text becomes valid UTF-8. */
#define OTLP_KEEP(dictionary, value)                                                               \
    ((__typeof__(value) *)arena_copy(&(dictionary)->arena, &(value), sizeof(value)))
char *otlp_keep_text(struct otlp_dictionary *dictionary, const char *text);
/* The text, or if that is NULL the number. */
Otlp__Value *otlp_keep_value(struct otlp_dictionary *dictionary, const char *text, int64_t number);

/* These give indices. */
int32_t otlp_string(struct otlp_dictionary *dictionary, const char *text);
int32_t otlp_attribute(struct otlp_dictionary *dictionary, const char *key, Otlp__Value *value,
                       const char *unit);
int32_t otlp_stack(struct otlp_dictionary *dictionary, const location_id *stack, size_t depth);

/* Add nothing afterwards. */
Otlp__Dictionary *otlp_dictionary_finish(struct otlp_dictionary *dictionary);
