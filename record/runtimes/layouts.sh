#!/bin/sh
# Usage: [CC=COMPILER] layouts.sh RUNTIME COMPILER_FLAG... >>RUNTIME_layouts.inc
#
# Prints a row of a runtime's table, from the headers that the flags lead to. RUNTIME_layouts.probe
# lists the fields, and says which flags it needs. Nothing is run, so a cross compiler will do.
set -e
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

runtime=$1
shift
cat - "$(dirname "$0")/${runtime}_layouts.probe" >"$work/probe.c" <<'END'
#define SAY(name, value) __asm__ volatile("\nFIELD " #name " %c0" ::"i"(value));
#define AT(name, type, field) SAY(name, __builtin_offsetof(type, field))
END
"${CC:-gcc}" -S -O1 -w -D_GNU_SOURCE "$@" -o "$work/probe.s" "$work/probe.c"

# Python's rows must tell a field that is absent from one at offset 0.
form='[%s]=%s'
[ "$runtime" != python ] || form='FIELD(%s, %s)'
awk -v form="%s$form" '$1 == "FIELD" { sub("#", "", $3); printf form, n++ ? ", " : "{{", $2, $3 }
     END { print "}}," }' "$work/probe.s" | fold -s -w 100 | sed 's/ $//'
