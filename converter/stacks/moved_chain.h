/*
 * Chains that another tool has unwound, as perf inject --convert-callchain does. Their addresses
 * are already moved back into the calls, so none of them looks like a return address. Nothing in
 * the recording says so: only the binaries can tell.
 */
#pragma once

#include "converter/stacks/stacks.h"

/* Whether the binary has a call at the address, near enough its end for a tool to have put it. */
bool moved_chain_is_in_call(struct stack_builder *builder, uint64_t address);

/* Whether the binaries show that most of these callers are in calls, and not after them. */
bool moved_chain_is_likely(struct stack_builder *builder, struct cursor callers);

/* Pushes the callers as they are, and steps past them. `*last` becomes the last one's address. */
void moved_chain_push(struct stack_builder *builder, struct cursor *callers, uint64_t *last);
