#!/bin/sh
# Usage: ruby_layouts.sh VERSION COMPILER_FLAG... >>ruby_layouts.inc
#
# Prints a row of ruby.c's table. VERSION is 304 for 3.4. Up to 3.2 the flags are `-include` and the
# installed rb_mjit_min_header. Later versions install no private headers, so give -I for the two
# installed folders and for the source, and `-include vm_core.h -include ractor_core.h -include
# iseq.h`.
set -e
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

version=$1
shift
file=$work/types.o
"${CC:-gcc}" -c -g -w -fno-eliminate-unused-debug-types -DRUBY_EXPORT "$@" -o "$file" -x c /dev/null

say() { printf 'printf "FIELD %s %%d\\n", %s\n' "$1" "$2"; }
at() { say "$1" "(long)&(($2 *)0)->$3"; }

body='struct rb_iseq_constant_body'
context='struct rb_execution_context_struct'
{
    say VERSION "$version"
    say MACHINE "$(od -An -j18 -N2 -tu2 "$file")"
    at MAIN_RACTOR 'struct rb_vm_struct' ractor.main_ractor
    at RUNNING 'struct rb_ractor_struct' threads.running_ec
    at NATIVE_TOP "$context" machine.stack_start
    at NATIVE_SIZE "$context" machine.stack_maxsize
    at STACK "$context" vm_stack
    at STACK_WORDS "$context" vm_stack_size
    at FRAME "$context" cfp
    say FRAME_SIZE 'sizeof(rb_control_frame_t)'
    at FRAME_LOCALS rb_control_frame_t ep
    at FRAME_CODE rb_control_frame_t iseq
    at FRAME_POSITION rb_control_frame_t pc
    at CODE_BODY 'struct rb_iseq_struct' body
    at BODY_WORDS "$body" iseq_size
    at BODY_INSTRUCTIONS "$body" iseq_encoded
    at BODY_PATH "$body" location.pathobj
    at BODY_LABEL "$body" location.label
    at BODY_FIRST_LINE "$body" location.first_lineno
    at BODY_ENTRIES "$body" insns_info.body
    at BODY_ENTRY_COUNT "$body" insns_info.size
    at BODY_RANKS "$body" insns_info.succ_index_table
    say ENTRY_SIZE 'sizeof(struct iseq_insn_info_entry)'
    at TEXT_POINTER 'struct RString' as.heap.ptr
    at TEXT_BYTES 'struct RString' as.embed.ary
    at ARRAY_POINTER 'struct RArray' as.heap.ptr
    at TEXT_LENGTH 'struct RString' "$([ "$version" -ge 303 ] && echo len || echo as.heap.len)"
} >"$work/commands"

gdb -nx -batch -x "$work/commands" "$file" >"$work/fields"
awk '$1 == "FIELD" { printf "%s[%s]=%s", n++ ? ", " : "{{", $2, $3 }
     END { print "}}," }' "$work/fields" | fold -s -w 100 | sed 's/ $//'
