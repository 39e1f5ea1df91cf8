/*
 * Some programs move their code onto huge pages, and the kernel then reports it as anonymous. It
 * is still the file's, at the same offsets.
 */
#pragma once

#include "lib/space/space.h"

/* Maps the region, and gives anonymous code back to the file that it came from. */
void huge_pages_map(struct address_space *space, struct region region);
