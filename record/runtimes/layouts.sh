#!/bin/sh
# Usage: layouts.sh php|perl COMPILER_FLAG... >>RUNTIME_layouts.inc
#
# Prints a row of a runtime's table, from the headers that the flags lead to:
#   php   $(php-config --includes)
#   perl  $(perl -MExtUtils::Embed -e ccopts)
set -e
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cat >"$work/probe.c" <<'END'
#define SAY(name, value) __asm__ volatile("\nFIELD " #name " %c0" ::"i"(value));
#define AT(name, type, field) SAY(name, __builtin_offsetof(type, field))

#if defined FOR_php
#include <php.h>
_Static_assert(ZEND_CALL_TOP == 1 << 17 && ZEND_INTERNAL_FUNCTION == 1 &&
               ZEND_USER_FUNCTION == 2 && ZEND_EVAL_CODE == 4, "as the walk has them");
void probe(void)
{
    SAY(API, ZEND_MODULE_API_NO)
    AT(FRAME, zend_executor_globals, current_execute_data)
    AT(FRAME_PREVIOUS, zend_execute_data, prev_execute_data)
    AT(FRAME_CODE, zend_execute_data, func)
    AT(FRAME_POSITION, zend_execute_data, opline)
    AT(FRAME_FLAGS, zend_execute_data, This.u1.type_info)
    AT(CODE_NAME, zend_op_array, function_name)
    AT(CODE_CLASS, zend_op_array, scope)
    AT(CODE_FILE, zend_op_array, filename)
    AT(CODE_FIRST_LINE, zend_op_array, line_start)
    AT(CODE_INSTRUCTIONS, zend_op_array, opcodes)
    AT(CODE_COUNT, zend_op_array, last)
    AT(CLASS_NAME, zend_class_entry, name)
    SAY(INSTRUCTION_SIZE, sizeof(zend_op))
    AT(INSTRUCTION_LINE, zend_op, lineno)
    AT(TEXT_HASH, zend_string, h)
    AT(TEXT_BYTES, zend_string, val)
}

#elif defined FOR_perl
#include <EXTERN.h>
#include <perl.h>
_Static_assert(CXt_SUB == 9 && CXt_EVAL == 11 && CXTYPEMASK == 0xf, "as the walk has them");
void probe(void)
{
    SAY(VERSION, PERL_VERSION)
    SAY(INTERPRETER_SIZE, sizeof(PerlInterpreter))
    AT(JUMP_BUFFER, PerlInterpreter, Itop_env)
    AT(STATEMENT, PerlInterpreter, Icurcop)
    AT(STACK, PerlInterpreter, Icurstackinfo)
    AT(STACK_CONTEXTS, PERL_SI, si_cxstack)
    AT(STACK_LAST, PERL_SI, si_cxix)
    AT(STACK_PREVIOUS, PERL_SI, si_prev)
    SAY(CONTEXT_SIZE, sizeof(PERL_CONTEXT))
    AT(CONTEXT_CALLER, PERL_CONTEXT, blk_oldcop)
    AT(CONTEXT_SUB, PERL_CONTEXT, blk_sub.cv)
    AT(CONTEXT_RETURN, PERL_CONTEXT, blk_sub.retop)
    SAY(BLOCK_FLAGS, CXp_EVALBLOCK | CXp_TRY)
    AT(STATEMENT_LINE, COP, cop_line)
    AT(STATEMENT_FILE, COP, cop_file)
    AT(VALUE_FLAGS, SV, sv_flags)
    SAY(SUB_TYPE, SVt_PVCV)
    AT(SUB_GLOB, XPVCV, xcv_gv_u)
    AT(SUB_PACKAGE, XPVCV, xcv_stash)
    AT(SUB_FLAGS, XPVCV, xcv_flags)
    SAY(NAMED_FLAG, CVf_NAMED)
    AT(GLOB_NAME, XPVGV, xiv_u.xivu_namehek)
    AT(GLOB_PACKAGE, XPVGV, xnv_u.xgv_stash)
    AT(PACKAGE_NAME, struct xpvhv_with_aux, xhv_aux.xhv_name_u)
    AT(PACKAGE_NAME_COUNT, struct xpvhv_with_aux, xhv_aux.xhv_name_count)
    AT(KEY_BYTES, HEK, hek_key)
}
#endif
END

runtime=$1
shift
"${CC:-gcc}" -S -w -D_GNU_SOURCE -DFOR_"$runtime" "$@" -o "$work/probe.s" "$work/probe.c"
awk '$1 == "FIELD" { sub("#", "", $3); printf "%s[%s]=%s", n++ ? ", " : "{{", $2, $3 }
     END { print "}}," }' "$work/probe.s" | fold -s -w 100 | sed 's/ $//'
