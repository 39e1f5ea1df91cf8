/* The generated messages, and the fields of Profile that are framed an element at a time. */
#pragma once

#include "profile.pb-c.h"

enum profile_field {
    FIELD_SAMPLE = 2,
    FIELD_MAPPING = 3,
    FIELD_LOCATION = 4,
    FIELD_FUNCTION = 5,
    FIELD_STRING_TABLE = 6,
};
