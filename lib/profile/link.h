/* Turning the numbers by which a file's elements refer to each other into a valid profile's. */
#pragma once

#include "lib/base/error.h"
#include "lib/base/map.h"
#include "lib/profile/profile.h"

typedef VEC(uint32_t) number_list;

/* What the file calls each element, in array order. */
struct file_numbers {
    number_list mappings, locations, functions;
    number_list strings; /* The other way round: the ID of each entry of the file's table. */
    struct map wide;
};

uint32_t file_numbers_narrow_wide(struct file_numbers *numbers, uint64_t number);

/* A 32-bit stand-in for a 64-bit number. Some writers use addresses or hashes. */
static inline uint32_t file_numbers_narrow(struct file_numbers *numbers, uint64_t number)
{
    return number <= INT32_MAX ? (uint32_t)number : file_numbers_narrow_wide(numbers, number);
}

void file_numbers_deinit(struct file_numbers *numbers);

/* Replaces every reference in the profile. One that leads nowhere is an error. */
MUST_CHECK struct error *profile_link(struct profile *profile, const struct file_numbers *numbers);
