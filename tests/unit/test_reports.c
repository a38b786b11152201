#include <criterion/criterion.h>
#include <jansson.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "report/load.h"
#include "report/output_file.h"
#include "report/recording.h"
#include "tests/unit/rendering.h"
#include "tests/unit/shop.h"

static struct profile *shop;
static struct error error;
static char folder[] = "/tmp/pytop-test-XXXXXX";

static void set_up(void)
{
    shop = shop_profile();
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
}

/* Also shows that no temporary file is left. */
static void tear_down(void)
{
    unlink("out");
    unlink("link");
    cr_expect_eq(rmdir(folder), 0);
    profile_free(shop);
}

TestSuite(reports, .init = set_up, .fini = tear_down);

#define EXPECT_IN(text, part) cr_expect(strstr(text, part), "no '%s' in:\n%s", part, text)

static void write_out(const void *bytes, size_t size)
{
    FILE *out = fopen("out", "w");
    cr_assert(out && fwrite(bytes, 1, size, out) == size && fclose(out) == 0);
}

static struct profile *load_out(void)
{
    struct profile *profile = profile_new(NULL);
    cr_assert(load_profile(profile, "out", &error), "%s", error.message);
    return profile;
}

static void expect_shop_in_out(void)
{
    struct profile *loaded = load_out();
    char *expected = render_figures(shop, SCOPE_YOURS), *got = render_figures(loaded, SCOPE_YOURS);
    cr_expect_str_eq(got, expected, "%s\n%s", got, expected);
    cr_expect(profile_run(loaded).finished);
    free(expected);
    free(got);
    profile_free(loaded);
}

static void expect_refusal(const void *bytes, size_t size, const char *cause)
{
    write_out(bytes, size);
    struct profile *profile = profile_new(NULL);
    cr_expect_not(load_profile(profile, "out", &error), "opened, not: %s", cause);
    EXPECT_IN(error.message, cause);
    profile_free(profile);
}

Test(reports, json_has_the_promised_fields)
{
    char *text = render(shop, "json", NULL, NULL);
    json_t *root = json_loads(text, 0, NULL);
    const char *format, *function, *python;
    int version, line, pid, live;
    double elapsed_s, python_s, wait_s, leak;
    cr_assert_eq(json_unpack(root, "{ss si sF s[{si ss}] s[{si ss sF} {si sF} {sF}!]}", "format",
                             &format, "version", &version, "elapsed_s", &elapsed_s, "processes",
                             "pid", &pid, "python", &python, "lines", "line", &line, "function",
                             &function, "python_s", &python_s, "live_bytes", &live,
                             "leak_likelihood", &leak, "wait_s", &wait_s),
                 0);
    cr_expect(strcmp(format, "pytop-profile") == 0 && version == 1 && elapsed_s == 10 &&
              pid == 100);
    cr_expect(line == 7 && strcmp(function, "total") == 0 && python_s == 4 && wait_s == 10);
    cr_expect(live == MB / 5 * 100 && leak >= 0.95);
    cr_expect_null(strstr(text, "gpu_s"));
    json_decref(root);
    free(text);
}

Test(reports, json_leaves_out_what_was_not_measured_and_spells_out_bad_bytes)
{
    struct profile *profile = profile_new(NULL);
    struct actor actor = actor_start(profile, (struct casting){.measured = MEASURED_TIME});
    ACTOR_SPEND(&actor, actor_stack(&actor, "/caf\xe9/\xc3\xa9.py:1:f"), 1);
    actor_tick(&actor, 100);
    char *text = render(profile, "json", NULL, NULL);
    EXPECT_IN(text, "\"/caf\\\\xe9/\xc3\xa9.py\"");
    cr_expect(!strstr(text, "_bytes") && !strstr(text, "leak"));
    free(text);
    actor_exit(&actor);
    profile_free(profile);
}

Test(reports, the_text_report_has_all_its_parts)
{
    struct report_options options = report_defaults(shop);
    options.reduced = options.ascii = true;
    char *text = render(shop, "text", &options, NULL);
    EXPECT_IN(text, "Memory 20 MB, peak 20 MB, growth +2.0 MB/s  _...");
    EXPECT_IN(text, "/app/shop.py: 100% of the time");
    EXPECT_IN(text, "*   40   20               -            96              240 ########"
                    "              7      return pack(items)");
    EXPECT_IN(text, "  ...\n");
    EXPECT_IN(text, "    3      20  home\n");
    EXPECT_IN(text, "net memory\n    +20 MB  shop.py:9  seen.append(body)");
    EXPECT_IN(text, "+2.00 MB/s  shop.py:9");
    cr_expect(!strchr(text, '\033') && !strstr(text, "def cart"));
    free(text);
}

Test(reports, the_text_report_fits_any_width_and_is_red_on_a_terminal)
{
    struct report_options options = report_defaults(shop);
    for (options.width = 1; options.width < 130; options.width += 7) {
        char *text = render(shop, "text", &options, NULL), *rest = text;
        if (options.width > 70)
            EXPECT_IN(text, "7      return pack(items)");
        for (const char *line; options.width > 4 && (line = strsep(&rest, "\n"));)
            cr_assert_leq(text_width(span_of(line)), options.width, "%s", line);
        free(text);
    }
    options.color = true;
    char *text = render(shop, "text", &options, NULL);
    EXPECT_IN(text, "\033[1;31m    40   20");
    cr_expect_null(strstr(text, "\033[31m"));
    free(text);
}

Test(reports, formats_are_found_by_name_or_by_their_longest_extension)
{
    cr_expect_str_eq(format_find(NULL, "a.speedscope.json", &error)->name, "speedscope");
    cr_expect_str_eq(format_find(NULL, "A.JSON", &error)->name, "json");
    cr_expect_str_eq(format_find("txt", "a.json", &error)->name, "text");
    cr_expect_null(format_find(NULL, "a.csv", &error));
    EXPECT_IN(error.message, ".pb.gz");
}

Test(reports, saving_keeps_links_and_modes)
{
    struct report_options options = report_defaults(shop);
    struct stat status;
    cr_assert_eq(symlink("out", "link"), 0);
    cr_expect(output_file_check("link", &error) && stat("out", &status) != 0);
    write_out("old", 3);
    cr_assert_eq(chmod("out", 0640), 0);
    cr_assert(format_save("link", format_find("json", "", &error), shop, &options, &error));
    cr_expect(lstat("link", &status) == 0 && S_ISLNK(status.st_mode));
    cr_expect(stat("out", &status) == 0 && (status.st_mode & 0777) == 0640);
    expect_shop_in_out();
    cr_expect_not(output_file_check("missing/out", &error));
    EXPECT_IN(error.message, "cannot write missing/out: No such file");
    cr_expect_not(output_file_check(".", &error));
}

static void limit_files_to(rlim_t size)
{
    struct rlimit limit;
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = size ? size : limit.rlim_max;
    setrlimit(RLIMIT_FSIZE, &limit);
}

Test(reports, a_failed_save_leaves_the_old_file)
{
    struct report_options options = report_defaults(shop);
    struct stat status;
    write_out("old", 3);
    for (size_t i = 0; i < format_count(); i++) {
        limit_files_to(50);
        bool saved = format_save("out", format_at(i), shop, &options, &error);
        limit_files_to(0);
        cr_expect(!saved && stat("out", &status) == 0 && status.st_size == 3);
        EXPECT_IN(error.message, "File too large");
    }
}

Test(reports, a_json_profile_opens_however_it_was_saved_again)
{
    char *text = render(shop, "json", NULL, NULL);
    json_t *root = json_loads(text, 0, NULL);
    char *sorted = json_dumps(root, JSON_INDENT(4) | JSON_SORT_KEYS | JSON_ENSURE_ASCII);
    struct buffer windows = {0}, wide = {0};
    buffer_append(&windows, span_of("\xef\xbb\xbf\r\n"));
    buffer_append(&wide, span_of("\xff\xfe"));
    for (const char *at = sorted; *at; at++) {
        buffer_append(&windows,
                      *at == '\n' ? span_of("\r\n") : (struct span){(const uint8_t *)at, 1});
        buffer_append(&wide, (struct span){(const uint8_t[]){(uint8_t)*at, 0}, 2});
    }
    write_out(windows.storage, windows.end);
    expect_shop_in_out();
    write_out(wide.storage, wide.end);
    expect_shop_in_out();
    buffer_free(&windows);
    buffer_free(&wide);
    json_decref(root);
    free(sorted);
    free(text);
}

#define REFUSES(text, cause) expect_refusal(text, sizeof(text) - 1, cause)
#define HEAD "{\"format\": \"pytop-profile\", \"elapsed_s\": 1, \"version\": "

Test(reports, files_that_cannot_be_opened_are_refused_with_the_cause)
{
    REFUSES("", "cannot open out: the file is empty");
    REFUSES("import os\n", "not a pytop recording or JSON profile: it starts with 'import os'");
    REFUSES("\n\n{", "damaged JSON at line 3");
    REFUSES("\x89PNG\r\n", "not a pytop stream");
    REFUSES("\x89pytop\n\x09", "newer version");
    REFUSES("\x28\xb5\x2f\xfd", "cut short before its first record");
    REFUSES("{\"a\": 1}", "not a pytop profile");
    REFUSES(HEAD "1,\n\"lines\": [", "damaged JSON at line 2");
    REFUSES(HEAD "2}", "newer version");
    REFUSES(HEAD "1, \"lines\": [{\"line\": 1}]}", "row 1 has no");
    REFUSES(HEAD "1, \"lines\": [{\"file\": \"a\", \"line\": 1, \"python_s\": \"1,5\"}]}",
            "\"python_s\" of row 1");

    size_t size;
    char *recording = render(shop, "pytop", NULL, &size);
    write_out(recording, size);
    expect_shop_in_out();
    recording[size / 2] ^= 1;
    expect_refusal(recording, size, "damaged");
    free(recording);
}

/* Records a minute in which /a.py:1 takes a whole core. False if that fails. */
static bool record_a_minute(void)
{
    struct profile *profile = profile_new(NULL);
    struct recording *recording = recording_start("out", profile, &error);
    struct actor actor = actor_start(profile, (struct casting){0});
    uint64_t stack = actor_stack(&actor, "/a.py:1:f");
    for (int tick = 0; tick < 600; tick++) {
        ACTOR_SPEND(&actor, stack, [METRIC_PYTHON] = 100 * NS_PER_MS);
        actor_tick(&actor, 100);
        recording_update(recording, &error);
    }
    actor_exit(&actor);
    bool finished = recording_finish(recording, &error);
    profile_free(profile);
    return finished;
}

static int64_t recorded_ns(bool cut)
{
    struct profile *profile = load_out();
    struct run run = profile_run(profile);
    int64_t time_ns = row_at(profile, SCOPE_YOURS, "/a.py", 1).cost.values[METRIC_PYTHON];
    cr_expect(run.finished && profile_notice_count(profile) == cut);
    cr_expect_eq(time_ns, run.now_ns - run.start_ns);
    profile_free(profile);
    return time_ns;
}

Test(reports, a_recording_opens_wherever_it_was_cut)
{
    struct stat status;
    cr_assert(record_a_minute() && stat("out", &status) == 0);
    int64_t longer_ns = recorded_ns(false);
    cr_expect_eq(longer_ns, 60 * NS_PER_S);
    for (off_t size = status.st_size - 1; size > 500; size -= 97) {
        cr_assert_eq(truncate("out", size), 0);
        int64_t time_ns = recorded_ns(true);
        cr_assert(time_ns > 0 && time_ns <= longer_ns);
        longer_ns = time_ns;
    }
}

Test(reports, a_full_disk_is_reported_and_leaves_a_recording_that_opens)
{
    limit_files_to(1500);
    bool finished = record_a_minute();
    limit_files_to(0);
    cr_expect_not(finished);
    EXPECT_IN(error.message, "cannot write out");
    cr_expect_gt(recorded_ns(true), NS_PER_S);
}
