#include "record/runtimes/ruby_symbols.h"

#include "lib/unwind/bounds.h"

#define LONGEST_FUNCTION 1024

#define X86_LANDING_PAD 0xfa1e0ff3
#define X86_JUMP 0xe9
#define ARM64_LANDING_PAD 0xd503245f
#define ARM64_JUMP 5 /* In the top six bits. */

struct function {
    uint64_t start;
    struct cursor code;
    bool is_x86;
};

static struct function exported_function(struct elf_file *file, const char *name)
{
    struct elf_symbol symbol;
    if (!elf_exported_symbol(file, name, &symbol))
        return (struct function){0};
    struct cursor rest = elf_file_bytes_at(file, symbol.start);
    return (struct function){
        symbol.start, cursor_take(&rest, MIN_OF(symbol.end - symbol.start, LONGEST_FUNCTION)),
        elf_file_header(file)->e_machine == EM_X86_64};
}

static uint64_t sign_extended(uint64_t value, unsigned bits)
{
    const uint64_t sign = UINT64_C(1) << (bits - 1);
    return ((value & (2 * sign - 1)) ^ sign) - sign;
}

/* lea variable(%rip), %rax; mov (%rax), %rax */
static uint64_t x86_variable(struct function getter)
{
    const uint64_t operation = cursor_u16(&getter.code), operands = cursor_u8(&getter.code);
    const uint64_t distance = sign_extended(cursor_u32(&getter.code), 32);
    const bool is_known =
        operation == 0x8d48 && operands == 5 && (cursor_u32(&getter.code) & 0xffffff) == 0x008b48;
    return is_known ? getter.start + 7 + distance : 0;
}

/* adrp x0, page; ldr x0, [x0, slot]; ldr x0, [x0]. The linker has filled in that slot. */
static uint64_t arm64_variable(struct elf_file *file, struct function getter)
{
    const uint64_t page = cursor_u32(&getter.code), slot = cursor_u32(&getter.code);
    if ((page & 0x9f00001f) != 0x90000000 || (slot & 0xffc003ff) != 0xf9400000 ||
        cursor_u32(&getter.code) != 0xf9400000)
        return 0;
    const uint64_t pages = sign_extended((page >> 5 & 0x7ffff) << 2 | (page >> 29 & 3), 21);
    struct cursor contents =
        elf_file_bytes_at(file, (((getter.start >> 12) + pages) << 12) + (slot >> 10 & 0xfff) * 8);
    return cursor_u64(&contents);
}

/* This function only returns a field of the VM. */
static uint64_t find_vm_pointer(struct elf_file *file)
{
    struct function getter = exported_function(file, "rb_get_coverages");
    struct cursor after_pad = getter.code;
    if (cursor_u32(&after_pad) == (getter.is_x86 ? X86_LANDING_PAD : ARM64_LANDING_PAD)) {
        getter.code = after_pad;
        getter.start += sizeof(uint32_t);
    }
    return getter.is_x86 ? x86_variable(getter) : arm64_variable(file, getter);
}

/* 0 if there is no jump. On x86, the middle of an instruction may pass for one. */
static uint64_t jump_target(struct function function, size_t offset)
{
    struct cursor at = cursor_at(function.code, offset);
    const uint64_t here = function.start + offset;
    if (function.is_x86)
        return cursor_u8(&at) == X86_JUMP ? here + 5 + sign_extended(cursor_u32(&at), 32) : 0;
    const uint32_t word = cursor_u32(&at);
    return offset % 4 == 0 && word >> 26 == ARM64_JUMP ? here + sign_extended(word, 26) * 4 : 0;
}

static bool jumps_to(struct function function, uint64_t target)
{
    for (size_t offset = 0; offset < function.code.left; offset++)
        if (jump_target(function, offset) == target)
            return true;
    return false;
}

/* Both of these functions end by jumping to it. */
static uint64_t find_loop(struct elf_file *file)
{
    const struct function one = exported_function(file, "rb_iseq_eval"),
                          other = exported_function(file, "rb_iseq_eval_main");
    uint64_t found = 0;
    for (size_t offset = 0; offset < one.code.left; offset++) {
        const uint64_t target = jump_target(one, offset);
        if (!target || target == found || !jumps_to(other, target))
            continue;
        if (found)
            return 0;
        found = target;
    }
    return found;
}

static bool find_named(struct elf_file *file, const char *name, uint64_t *address)
{
    struct elf_symbol symbol;
    if (!elf_exported_symbol(file, name, &symbol))
        return elf_symbol_address(file, name, address);
    *address = symbol.start;
    return true;
}

bool ruby_find_symbols(struct elf_file *file, uint64_t *vm_pointer, struct elf_symbol *loop)
{
    if (!find_named(file, "ruby_current_vm_ptr", vm_pointer))
        *vm_pointer = find_vm_pointer(file);
    if (!find_named(file, "rb_vm_exec", &loop->start))
        loop->start = find_loop(file);
    AUTO_VEC bounded_address_list functions = {0};
    vec_push(&functions, (struct bounded_address){loop->start});
    bounds_find(file, &functions);
    loop->end = functions.items[0].end;
    return *vm_pointer && loop->end && functions.items[0].start == loop->start;
}
