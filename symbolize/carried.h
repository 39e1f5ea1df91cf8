/*
 * Names that a recording carried from the device's symbol tables, as simpleperf's do. They are
 * mangled and have no lines, so they are a start and not the last word.
 */
#pragma once

#include "lib/profile/profile.h"
#include "symbolize/demangle.h"

bool carried_are_in(const struct profile *profile);

/* Whether the very build, if it is found, may say more of the location than its bare name does. */
bool carried_may_improve(const struct profile *profile, const struct pprof_location *location);

/* Demangles the functions that have nothing but a symbol. */
void carried_demangle(struct profile *profile, enum demangle_mode mode);
