/* What stands in the way of recording here, found by trying each thing without sampling. */
#pragma once

#include <stdbool.h>

#include "lib/base/observer.h"
#include "lib/base/vec.h"
#include "record/options.h"

enum check_status {
    CHECK_OK,
    CHECK_LIMITED, /* Recording works, with less. */
    CHECK_BLOCKED, /* Nothing can be recorded. */
};

struct doctor_check {
    const char *name;
    enum check_status status;
    char *detail;
    char *remedy; /* Or NULL. */
};

struct diagnosis {
    char *kernel, *architecture;
    bool can_record;
    enum backend backend; /* The one that BACKEND_AUTO would be, if it can. */
    VEC(struct doctor_check) checks;
};

/* It forks, so no other thread may be running. */
struct diagnosis doctor_examine(uint32_t frequency, const struct observer *observer);
void diagnosis_deinit(struct diagnosis *diagnosis);
