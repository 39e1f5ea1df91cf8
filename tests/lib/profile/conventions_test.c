#include "lib/profile/conventions.h"

#include "tests/support/support.h"

static char *id_of(const struct profile *profile, const struct pprof_mapping *mapping)
{
    SCOPED(fallback_ids_deinit) struct fallback_ids ids = fallback_ids_of(profile);
    SCOPED(pool_deinit) struct string_pool pool = {0};
    const char *id = binary_id_of_mapping(&ids, mapping, &pool).fallback;
    return id ? xstrdup(id) : NULL;
}

Test(conventions, a_fallback_id_follows_its_path_and_start)
{
    AUTO(profile_destroy) struct profile *profile = profile_create();
    const struct pprof_mapping first = {.start = 0x1000,
                                        .file = profile_string(profile, "/my app")};
    const struct pprof_mapping second = {.start = 0x2000, .file = first.file};
    profile_set_fallback_id(profile, &first, "code:aa");
    AUTO_FREE char *id = id_of(profile, &first);
    cr_assert_str_eq(id, "code:aa");
    cr_assert_null(id_of(profile, &second));
    profile_set_fallback_id(profile, &first, "code:bb");
    AUTO_FREE char *merged = id_of(profile, &first);
    cr_assert_str_eq(merged, FALLBACK_ID_CONFLICT);
}

Test(conventions, a_mappings_name_tells_its_kind)
{
    cr_assert_eq(code_kind_of("[kernel.kallsyms]_stext"), CODE_KERNEL);
    cr_assert_eq(code_kind_of("[9pnet]"), CODE_KERNEL_MODULE);
    cr_assert_eq(code_kind_of("/lib/modules/xfs.ko.zst"), CODE_KERNEL_MODULE);
    cr_assert_eq(code_kind_of("[anon:dalvik-jit-code-cache]"), CODE_ANONYMOUS);
    cr_assert_eq(code_kind_of("[vdso32]"), CODE_VDSO);
    cr_assert_eq(code_kind_of("/usr/bin/ko"), CODE_FILE);
}
