/* For demangle.c: the languages other than C++ and Rust. */
#pragma once

#include "symbolize/demangle.h"

/* Each gives NULL unless the name is unmistakably its language's. The caller frees the result. */
char *demangle_d(const char *name, enum demangle_mode mode);
char *demangle_ada(const char *name, enum demangle_mode mode);
char *demangle_ocaml(const char *name, enum demangle_mode mode);
/* A method as a JVMTI agent lists it: "Ljava/lang/String;indexOf(II)I". */
char *demangle_java(const char *name, enum demangle_mode mode);
