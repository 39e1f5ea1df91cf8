/* libiberty's demanglers. The rest of it is kept out, since its xmemdup is not ours. */
#pragma once

#include <libiberty/ansidecl.h>
#include <stddef.h>
#define LIBIBERTY_H
#include <libiberty/demangle.h>
