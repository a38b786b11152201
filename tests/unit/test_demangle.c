#include <criterion/criterion.h>
#include <signal.h>
#include <sys/time.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "symbols/demangle.h"

static void expect_name(const char *symbol, const char *expected)
{
    char *name = demangle_symbol(symbol);
    cr_expect_str_eq(name, expected, "%s", name);
    free(name);
}

Test(demangle, c_and_cpp_symbols_become_source_names)
{
    expect_name("memcpy@@GLIBC_2.14", "memcpy");
    expect_name("list_sort_impl.lto_priv.0.cold", "list_sort_impl");
    expect_name("_ZN5shape4areaEi.isra.0", "shape::area(int)");
    expect_name("_Znot mangled", "_Znot mangled");
    expect_name("_RAND_bytes", "_RAND_bytes");
    expect_name(
        "_ZlsISt3mapISt6vectorISt4listIiSaIiEESaIS4_EES6_St4lessIS6_ESaISt4pairIKS6_S6_EEEEvT_i",
        "void operator<< <>(std::map<>, int)");
}

/* From the wheel of cryptography, but for the last. */
Test(demangle, legacy_rust_symbols_lose_their_escapes_and_hash)
{
    expect_name("_ZN4pyo35impl_10trampoline6noargs17hb0cbee6ec0e1f1daE.llvm.15452127137116785785",
                "pyo3::impl_::trampoline::noargs");
    expect_name("_ZN95_$LT$cryptography_x509..common..RsaPssParameters$u20$as$u20$asn1..types.."
                "SimpleAsn1Writable$GT$11data_length17h2e65cc558144eb3cE",
                "<cryptography_x509::common::RsaPssParameters as asn1::types::SimpleAsn1Writable>"
                "::data_length");
    expect_name("_ZN254_$LT$alloc..boxed..convert..$LT$impl$u20$core..convert..From$LT$alloc.."
                "string..String$GT$$u20$for$u20$alloc..boxed..Box$LT$dyn$u20$core..error..Error"
                "$u2b$core..marker..Sync$u2b$core..marker..Send$GT$$GT$..from..StringError$u20$as"
                "$u20$core..fmt..Debug$GT$3fmt17h807799a12417eabdE",
                "<alloc::boxed::convert::<impl core::convert::From<> for alloc::boxed::Box<>>"
                "::from::StringError as core::fmt::Debug>::fmt");
    expect_name("_ZN25_$LT$a..cold..part..B$GT$1f17h807799a12417eabdE.cold",
                "<a::cold::part::B>::f");
}

/* From the wheel of polars. */
Test(demangle, v0_rust_symbols_keep_their_type_and_trait)
{
    expect_name("_RINvNtNtNtNtCs6aGTdHylTKP_11polars_core13chunked_array3ops4sort8arg_sort15sort_"
                "limit_implbEBa_",
                "polars_core::chunked_array::ops::sort::arg_sort::sort_limit_impl::<bool>");
    expect_name("_RNvXs3_NtCskUNRMh4WzWV_12polars_arrow9datatypesNtB5_13ArrowDataTypeNtNtCsh61yYgE"
                "BR7J_4core5clone5Clone5clone.1023",
                "<polars_arrow::datatypes::ArrowDataType as core::clone::Clone>::clone");
    expect_name("_RNvXsb_NtNtCs6aGTdHylTKP_11polars_core6series15implementationsINtB5_10SeriesWrap"
                "INtNtB9_13chunked_array12ChunkedArrayNtNtB9_9datatypes10UInt16TypeEENtNtB7_12seri"
                "es_trait11SeriesTrait7rechunk",
                "<polars_core::series::implementations::SeriesWrap<> as "
                "polars_core::series::series_trait::SeriesTrait>::rechunk");
}

static void repeat(struct buffer *symbol, const char *text, int count)
{
    while (count--)
        buffer_append(symbol, span_of(text));
}

/* B<B<...>, B<...>>, which doubles at each of 45 levels. */
static void add_doubling_type(struct buffer *symbol)
{
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    repeat(symbol, "1BI", 45);
    repeat(symbol, "iiE", 1);
    for (int earlier = 44; earlier < 88; earlier++)
        repeat(symbol, (char[]){'S', digits[earlier / 36], digits[earlier % 36], '_', 'E', 0}, 1);
}

static void expect_short_name(struct buffer *symbol, const char *start)
{
    char *whole = alloc_text(buffer_span(symbol)), *name = demangle_symbol(whole);
    cr_expect(strlen(name) <= 1000 && strstr(name, start) == name, "%s", name);
    free(name);
    free(whole);
    buffer_consume(symbol, buffer_span(symbol).size);
}

/* libiberty alone would not finish the first four in a day. */
Test(demangle, hostile_symbols_end_with_a_short_name, .timeout = 120)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);

    struct buffer symbol = {0};
    repeat(&symbol, "_Z1f", 1);
    add_doubling_type(&symbol);
    expect_short_name(&symbol, "f(B<");
    repeat(&symbol, "_Z1fDp", 1);
    add_doubling_type(&symbol);
    expect_short_name(&symbol, "_Z1fDp");
    repeat(&symbol, "_RINvC1a1fFGzzzzzzzzzz_EuE", 1);
    expect_short_name(&symbol, "");
    repeat(&symbol, "_RNvMINvC1a1fFGzzzzzzzzzz_EuEu1g", 1);
    expect_short_name(&symbol, "_RNvM");
    repeat(&symbol, "_R", 1);
    repeat(&symbol, "Nv", 100000);
    expect_short_name(&symbol, "_RNvNv");
    repeat(&symbol, "_Z1f", 1);
    repeat(&symbol, "P", 100000);
    expect_short_name(&symbol, "_Z1fPP");
    repeat(&symbol, ">", 1000000);
    expect_short_name(&symbol, ">>");
    buffer_free(&symbol);

    struct itimerval timer;
    struct sigaction action;
    cr_expect(getitimer(ITIMER_VIRTUAL, &timer) == 0 && !timerisset(&timer.it_value));
    cr_expect(sigaction(SIGVTALRM, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
    cr_expect(sigprocmask(SIG_BLOCK, NULL, &all) == 0 && sigismember(&all, SIGVTALRM));
    expect_name("_ZN5shape4areaEi", "shape::area(int)");
}
