/*
 * Makes the libraries' allocations end the program when they fail, as ours do. Left to themselves,
 * libelf, libdw, zstd and libarchive abort, call sound input damaged, or leave results out.
 */
#pragma once

/* Linking this file does the above. The call does the same for a stack that cannot grow. */
void allocator_guard_stack(void);
