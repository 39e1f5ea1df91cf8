/* Rules from the stack sizes in Go's own tables, which `strip` leaves. */
#pragma once

#include "lib/golang/pclntab.h"
#include "lib/unwind/rule.h"

/* Fills in a zeroed rule. */
void go_frame_rule(const struct go_frame *frame, const struct arch *arch, struct unwind_rule *rule);

/* Whether the runtime makes up the addresses that return into this function. */
bool go_frame_is_never_a_caller(const struct go_frame *frame);
