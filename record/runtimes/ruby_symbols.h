/* Two places in CRuby that it no longer exports, from 3.3 on. */
#pragma once

#include "lib/elf/symbols.h"

/*
 * The link-time addresses of the variable ruby_current_vm_ptr and the function rb_vm_exec. In a
 * stripped file they come from the code of exported functions, if that has a form that we know.
 */
bool ruby_find_symbols(struct elf_file *file, uint64_t *vm_pointer, struct elf_symbol *loop);
