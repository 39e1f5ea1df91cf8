#include "lib/elf/identity.h"

#include "lib/base/file.h"
#include "lib/elf/file.h"
#include "tests/support/support.h"

#define TWENTY_BYTES "0102030405060708090a0b0c0d0e0f1011121314"

Test(identity, perf_pads_and_cuts_to_twenty_bytes)
{
    cr_assert(build_id_matches("A1B2C3D4", "a1b2c3d4"));
    cr_assert(build_id_matches("a1b2c3d400000000000000000000000000000000", "a1b2c3d4"));
    cr_assert(build_id_matches(TWENTY_BYTES, TWENTY_BYTES "1516"));
    cr_assert_not(build_id_matches("01020304", TWENTY_BYTES));
    cr_assert_not(build_id_matches(TWENTY_BYTES, "01020304"));
    cr_assert_not(build_id_matches("", ""));
}

Test(identity, a_key_is_always_hex)
{
    AUTO_FREE char *plain = identity_key("A1B2");
    AUTO_FREE char *hashed = identity_key("go:../../x");
    cr_assert_str_eq(plain, "a1b2");
    cr_assert(build_id_is_valid(hashed));
}

static char *code_hash_with_byte_flipped(const char *path, size_t offset)
{
    AUTO_VEC byte_buffer bytes = {0};
    assert_ok(file_read_all(path, SIZE_MAX, &bytes));
    bytes.items[offset] ^= offset ? 1 : 0;
    AUTO(elf_file_close) struct elf_file *file = NULL;
    assert_ok(elf_file_open_memory(bytes.items, bytes.count, path, &file));
    return xstrdup(elf_file_fallback_id(file));
}

/* Recordings and stores keep these, so they must not change with the host or the release. */
Test(identity, the_code_hash_is_fixed)
{
    AUTO_FREE char *little =
        code_hash_with_byte_flipped("testdata/workload/armhf/bin/workload-fp", 0);
    AUTO_FREE char *big = code_hash_with_byte_flipped("testdata/workload/s390x/bin/workload-fp", 0);
    cr_assert_str_eq(little, "code:019a5e329d78e994eb565ccd77f426c5");
    cr_assert_str_eq(big, "code:0de8c4d6cd83832e0a4072db7aab83ac");
}

Test(identity, the_code_hash_covers_the_code_and_not_the_header)
{
    const char *path = "testdata/workload/armhf/bin/workload-fp";
    const size_t inside_main = 0x530;
    AUTO_FREE char *plain = code_hash_with_byte_flipped(path, 0);
    AUTO_FREE char *header = code_hash_with_byte_flipped(path, offsetof(Elf32_Ehdr, e_shstrndx));
    AUTO_FREE char *code = code_hash_with_byte_flipped(path, inside_main);
    cr_assert_str_eq(plain, header);
    cr_assert_str_neq(plain, code);
}
