#!/bin/sh
# Usage: python_layouts.sh INCLUDE_FOLDER... >python_layouts.inc
#
# Prints a row of python.c's table for each CPython whose headers are given, and for each word size.
set -e
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Usage: row COMPILER FOLDER
row() {
    CC=$1 "$(dirname "$0")/layouts.sh" python -I"$2"
}

echo "/* Made by python_layouts.sh. */"
for folder; do
    row gcc "$folder"
    grep -Eq 'define PY_MINOR_VERSION[[:space:]]+(9|1[0-2])$' "$folder/patchlevel.h" || continue
    # The same headers describe a 32-bit build, given its sizes.
    rm -rf "$work/narrow"
    cp -RL "$folder" "$work/narrow"
    printf '#include <%s>\n' "$folder/pyconfig.h" | gcc -E -dM -x c - | grep -v '^#define _[_L]' |
        sed -E 's/^(#define (SIZEOF|ALIGNOF)_(LONG|VOID_P|SIZE_T|UINTPTR_T|PTHREAD_T)) 8/\1 4/
                /HAVE_GCC_(ASM|UINT128)|^#define (linux|unix) /d' >"$work/narrow/pyconfig.h"
    row arm-linux-gnueabihf-gcc "$work/narrow"
done
