#!/bin/sh
# Usage: python_layouts.sh INCLUDE_FOLDER... >python_layouts.inc
#
# Prints a row of python.c's table for each CPython whose headers are given, and for each word size.
# From 3.13 the runtime lists its own offsets, and a row has where each is in that list.
set -e
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cat >"$work/probe.c" <<'END'
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#define SAY(name, value) __asm__ volatile("\nFIELD " #name " %c0" ::"i"(value));
#define AT(name, type, field) SAY(name, offsetof(type, field))
#define LISTED(name, field) AT(name, _Py_DebugOffsets, field)

void probe(void)
{
    SAY(MINOR, PY_MINOR_VERSION)
#if PY_MINOR_VERSION >= 13
    LISTED(FIRST_INTERPRETER, runtime_state.interpreters_head)
    LISTED(NEXT_INTERPRETER, interpreter_state.next)
    LISTED(FIRST_THREAD, interpreter_state.threads_head)
    LISTED(NEXT_THREAD, thread_state.next)
    LISTED(THREAD_ID, thread_state.thread_id)
    LISTED(THREAD_NATIVE_ID, thread_state.native_thread_id)
    LISTED(THREAD_FRAME, thread_state.current_frame)
    LISTED(FRAME_PREVIOUS, interpreter_frame.previous)
    LISTED(FRAME_CODE, interpreter_frame.executable)
    LISTED(FRAME_POSITION, interpreter_frame.instr_ptr)
    LISTED(FRAME_ENTRY, interpreter_frame.owner)
    LISTED(CODE_NAME, code_object.qualname)
    LISTED(CODE_FILE, code_object.filename)
    LISTED(CODE_LINES, code_object.linetable)
    LISTED(CODE_FIRST_LINE, code_object.firstlineno)
    LISTED(CODE_INSTRUCTIONS, code_object.co_code_adaptive)
#if PY_MINOR_VERSION >= 14
    LISTED(CODE_COPIES, code_object.co_tlbc)
#endif
    LISTED(OBJECT_TYPE, pyobject.ob_type)
    LISTED(TEXT_LENGTH, unicode_object.length)
    LISTED(TEXT_STATE, unicode_object.state)
    LISTED(TEXT_BYTES, unicode_object.asciiobject_size)
    LISTED(BYTES_DATA, bytes_object.ob_sval)
    LISTED(IS_FREE_THREADED, free_threaded)
#else
    SAY(WORD_SIZE, sizeof(void *))
    AT(FIRST_INTERPRETER, _PyRuntimeState, interpreters.head)
    AT(NEXT_INTERPRETER, PyInterpreterState, next)
    AT(NEXT_THREAD, PyThreadState, next)
    AT(THREAD_ID, PyThreadState, thread_id)
    AT(CODE_FILE, PyCodeObject, co_filename)
    AT(CODE_FIRST_LINE, PyCodeObject, co_firstlineno)
    AT(OBJECT_TYPE, PyObject, ob_type)
    AT(TEXT_LENGTH, PyASCIIObject, length)
    AT(TEXT_STATE, PyASCIIObject, state)
    SAY(TEXT_BYTES, sizeof(PyASCIIObject))
    AT(BYTES_DATA, PyBytesObject, ob_sval)
#if PY_MINOR_VERSION >= 11
    AT(FIRST_THREAD, PyInterpreterState, threads.head)
    AT(THREAD_NATIVE_ID, PyThreadState, native_thread_id)
    AT(THREAD_CALL, PyThreadState, cframe)
    AT(CALL_FRAME, _PyCFrame, current_frame)
    AT(FRAME_PREVIOUS, _PyInterpreterFrame, previous)
    AT(FRAME_CODE, _PyInterpreterFrame, f_code)
    AT(FRAME_POSITION, _PyInterpreterFrame, prev_instr)
    AT(CODE_NAME, PyCodeObject, co_qualname)
    AT(CODE_INSTRUCTIONS, PyCodeObject, co_code_adaptive)
#else
    AT(FIRST_THREAD, PyInterpreterState, tstate_head)
    AT(THREAD_FRAME, PyThreadState, frame)
    AT(FRAME_PREVIOUS, PyFrameObject, f_back)
    AT(FRAME_CODE, PyFrameObject, f_code)
    AT(FRAME_POSITION, PyFrameObject, f_lasti)
    AT(CODE_NAME, PyCodeObject, co_name)
#endif
#if PY_MINOR_VERSION == 9
    AT(CODE_LINES, PyCodeObject, co_lnotab)
#else
    AT(CODE_LINES, PyCodeObject, co_linetable)
#endif
#if PY_MINOR_VERSION == 10
    AT(THREAD_CALL, PyThreadState, cframe)
    AT(CALL_PREVIOUS, CFrame, previous)
#elif PY_MINOR_VERSION == 11
    AT(CALL_PREVIOUS, _PyCFrame, previous)
    AT(FRAME_ENTRY, _PyInterpreterFrame, is_entry)
#elif PY_MINOR_VERSION == 12
    AT(FRAME_ENTRY, _PyInterpreterFrame, owner)
#endif
#endif
}
END

# Usage: row COMPILER FOLDER
row() {
    "$1" -S -O1 -w -I"$2" -o - "$work/probe.c" >"$work/probe.s"
    awk '$1 == "FIELD" { sub("#", "", $3); printf "%sFIELD(%s, %s)", n++ ? ", " : "{{", $2, $3 }
         END { print "}}," }' "$work/probe.s" | fold -s -w 100 | sed 's/ $//'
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
