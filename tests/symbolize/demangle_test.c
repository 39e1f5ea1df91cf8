#include "symbolize/demangle.h"

#include "lib/base/buffer.h"
#include "tests/support/support.h"

static void check(const char *mangled, enum demangle_mode mode, const char *expected)
{
    AUTO_FREE char *name = demangle(mangled, mode);
    cr_assert_str_eq(name ? name : mangled, expected);
}

Test(demangle, operators_keep_their_brackets)
{
    check("_ZNK3BoxIiEltERKS0_", DEMANGLE_DEFAULT, "Box::operator<");
    check("_ZltIiEbRK3BoxIT_ES4_", DEMANGLE_DEFAULT, "operator<");
    check("_ZNK3BoxIiEssERKS0_", DEMANGLE_DEFAULT, "Box::operator<=>");
    check("_ZNK3BoxIiEptEv", DEMANGLE_DEFAULT, "Box::operator->");
    check("_ZN3BoxIS_IiEErSEi", DEMANGLE_DEFAULT, "Box::operator>>=");
    check("_ZN3BoxIFviEEclEv", DEMANGLE_DEFAULT, "Box::operator()");
}

Test(demangle, an_enclosing_function_loses_its_parameters)
{
    const char *lambda = "_ZZN2ns3runIiEEvT_ENKUliE_clEi";
    check(lambda, DEMANGLE_DEFAULT, "ns::run()::{lambda(int)#1}::operator()");
    check(lambda, DEMANGLE_TEMPLATES, "ns::run<int>()::{lambda(int)#1}::operator()");
    check(lambda, DEMANGLE_FULL, "ns::run<int>(int)::{lambda(int)#1}::operator()(int) const");
    check("_ZN12_GLOBAL__N_14workEv", DEMANGLE_DEFAULT, "(anonymous namespace)::work");
}

Test(demangle, clones_and_stubs)
{
    check("_Z4worki.constprop.0.cold", DEMANGLE_FULL, "work(int)");
    check("_Znwm@plt", DEMANGLE_DEFAULT, "operator new@plt");
}

Test(demangle, other_names_stay)
{
    check("main.(*T).Run[go.shape.int]", DEMANGLE_DEFAULT, "main.(*T).Run[go.shape.int]");
    check("_Zbroken", DEMANGLE_DEFAULT, "_Zbroken");
    check("_", DEMANGLE_DEFAULT, "_");
    check("_Z4worki", DEMANGLE_NONE, "_Z4worki");
}

Test(demangle, rust_loses_its_hashes)
{
    check("_ZN5tally4main17h0123456789abcdefE", DEMANGLE_FULL, "tally::main");
    check("_ZN5tally4main17h0123456789abcdefE.llvm.123", DEMANGLE_DEFAULT, "tally::main");
    check("_RINvCs1234_5tally4sortjE", DEMANGLE_DEFAULT, "tally::sort");
    check("_RINvCs1234_5tally4sortjE", DEMANGLE_TEMPLATES, "tally::sort::<usize>");
}

/* Each parameter is a pair of the one before, so the last would take terabytes to print. */
Test(demangle, a_name_that_explodes_stays_mangled, .timeout = 20)
{
    AUTO_VEC byte_buffer name = {0};
    buffer_print(&name, "_Z1f1PIiiE");
    for (const char *last = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *last; last++)
        buffer_printf(&name, "S_IS%c_S%c_E", *last, *last);
    cr_assert_null(demangle(buffer_text(&name), DEMANGLE_FULL));
}

Test(demangle, other_languages)
{
    const char *d = "_D3app__T5twiceTiZQjFNaNbNiNfiZi";
    check(d, DEMANGLE_DEFAULT, "app.twice.twice");
    check(d, DEMANGLE_TEMPLATES, "app.twice!(int).twice");
    check(d, DEMANGLE_FULL, "app.twice!(int).twice(int)");
    check("_D3app3Box4sizeMxFZi", DEMANGLE_DEFAULT, "app.Box.size");
    check("_Dmain", DEMANGLE_DEFAULT, "D main");
    check("_ada_shop__run", DEMANGLE_DEFAULT, "shop.run");
    check("camlShop__total_81", DEMANGLE_DEFAULT, "Shop.total_81");
    check("camlStdlib.$40_196", DEMANGLE_DEFAULT, "Stdlib.@_196");
    check("_GLOBAL__I_setup", DEMANGLE_DEFAULT, "global constructors keyed to setup");
    const char *java = "Lshop/Cart;add([[ILjava/lang/String;J)V";
    check(java, DEMANGLE_DEFAULT, "shop.Cart.add");
    check(java, DEMANGLE_FULL, "shop.Cart.add(int[][], java.lang.String, long)");
    check(java, DEMANGLE_NONE, java);
}

Test(demangle, a_name_that_could_be_cs_stays)
{
    const char *names[] = {
        "caml_alloc",       "shop__run", "_DYNAMIC", "_Dequeue",          "LZ4_compress",
        "Lshop/Cart;::add", "La;b(Q)V",  "La;b(I",   "$s4Shop5totalSiyF", "_GLOBAL__sub_I_main.cc"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        check(names[i], DEMANGLE_FULL, names[i]);
}

Test(demangle, a_d_type_that_doubles_itself_is_left_alone)
{
    AUTO_VEC byte_buffer name = {0};
    buffer_print(&name, "_D1fFHAiAi");
    for (int i = 0; i < 60; i++)
        buffer_print(&name, "HQgQi");
    buffer_print(&name, "Zv");
    check(buffer_text(&name), DEMANGLE_DEFAULT, buffer_text(&name));
}
