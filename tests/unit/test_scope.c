#include <criterion/criterion.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "profile/model/collect.h"
#include "profile/model/scope.h"
#include "tests/unit/actor.h"

/* "FILE:LINE:FUNCTION" of the row that a stack is charged to. */
static void expect_charged(const struct profile_options *options, const char *command,
                           const char *frames, const char *expected)
{
    struct profile *profile = profile_new(options);
    struct actor actor = actor_start(profile, (struct casting){.command = command});
    ACTOR_SPEND(&actor, actor_stack(&actor, frames), [METRIC_PYTHON] = 1);
    actor_tick(&actor, 100);
    struct table table = {0};
    struct query query = query_default(profile);
    table_query(&table, profile, &query, TABLE_LINES);
    cr_assert_eq(table.count, 1);
    struct place place = table.rows[0]->place;
    char *got = alloc_format("%s:%u:%s", place.file, place.line, place.function);
    cr_expect_str_eq(got, expected, "%s went to %s", frames, got);
    free(got);
    table_free(&table);
    actor_exit(&actor);
    profile_free(profile);
}

#define MAIN "/app/a.py:1:<module>"

static void expect_yours(const char *command, const char *file, bool yours)
{
    char *frame = alloc_format("%s:5:f", file), *frames = alloc_format(MAIN ";%s", frame);
    expect_charged(NULL, command, frames, yours ? frame : MAIN);
    free(frame);
    free(frames);
}

Test(scope, libraries_are_not_yours)
{
    const char *const files[] = {
        "/usr/lib/python3.11/json/decoder.py",
        "/usr/lib64/python3.12/os.py",
        "/opt/x/lib/python3.14t/os.py",
        "/opt/x/lib/python313.zip/os.py",
        "/usr/lib/python3/dist-packages/yaml/a.py",
        "/app/.venv/lib/python3.9/site-packages/a.egg/b.py",
        "<frozen os>",
        "<string>",
        "<attrs generated init>",
        "<json/encoder.py>",
        "<random.py>",
        "<pyimod02_importers.py>",
        "<venv/lib/python3.12/site-packages/a/b.py>",
        "/usr/bin/gunicorn",
        "/usr/local/bin/celery",
        "/home/u/.local/bin/flask",
        "/tmp/torchinductor_u/4k/c4kq7tq3xkbnx2xjzqyh5wz6h3ptv7a2mfy6rdcl5ogeuib4snwd.py",
        "/data/cache/gf/cgfo4zbbcb7jlzgtvs7khouzsoh6b5iorkbsmybaj6iogyuagfcg.py",
        "<cache/gf/cgfo4zbbcb7jlzgtvs7khouzsoh6b5iorkbsmybaj6iogyuagfcg.py>",
        "<fx_generated__gfo4zbbcb7jlzgtvs7khouzsoh6b5iorkbsmybaj6iogyuagfcg.py>",
        "<<eval_with_key>.7>",
        "/app/compiled/tmpl_a674e2f2a3e2b3d4c5b6a7980123456789abcdef.py",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        expect_yours(NULL, files[i], false);
}

Test(scope, files_that_only_look_like_libraries_are_yours)
{
    const char *const files[] = {
        "/app/lib/python_tools/a.py",
        "/app/python3.11/a.py",
        "/app/my-site-packages/a.py",
        "/app/bin/run.py",
        "/app/bin/run",
        "/app/bundle.pyz/pkg/a.py",
        "/app/lib/python3/a.py",
        "/app/cart.py",
        "/app/tmpl_add.py",
        "<stdin>",
        "<app.py>",
        "<shop/json.py>",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        expect_yours(NULL, files[i], true);
}

Test(scope, a_console_script_is_told_by_its_interpreter_or_its_environment)
{
    expect_yours("/v/bin/python3|/v/bin/gunicorn", "/v/bin/gunicorn", false);
    expect_yours("/v/bin/python3|/v/bin/run.py", "/v/bin/run.py", true);

    char root[] = "/tmp/pytop-test-XXXXXX";
    cr_assert(mkdtemp(root));
    char *bin = alloc_format("%s/bin", root), *sign = alloc_format("%s/conda-meta", root);
    char *script = alloc_format("%s/gunicorn", bin);
    cr_assert(mkdir(bin, 0700) == 0 && mkdir(sign, 0700) == 0);
    expect_yours("python", script, false);
    cr_expect(rmdir(bin) == 0 && rmdir(sign) == 0 && rmdir(root) == 0);
    free(bin);
    free(sign);
    free(script);
}

Test(scope, the_package_run_with_m_is_yours)
{
    expect_yours("python|-m|shop.cli", "/v/site-packages/shop/cart.py", true);
    expect_yours("python|-X|dev|-Bmshop", "/v/site-packages/shop/cart.py", true);
    expect_yours("python|-m|timeit", "/usr/lib/python3.11/timeit.py", true);
    expect_yours("python|-B|/srv/random.pyc", "<random.py>", true);
    expect_yours("python|-m|shop", "/v/site-packages/shopping/cart.py", false);
    expect_yours("python|a.py|-m|shop", "/v/site-packages/shop/cart.py", false);
}

#define SITE "/v/site-packages/"
#define BIN "/v/bin/python|/v/bin/"

Test(scope, the_application_that_a_runner_names_is_yours)
{
    const char *const commands[] = {
        BIN "gunicorn|shop:app",
        BIN "gunicorn|-w|4|-b|host:8000|-k|other.workers.Worker|shop.wsgi",
        BIN "gunicorn|--preload|shop:create_app()|--name|other",
        BIN "gunicorn|-w4|--bind=other:80|--|shop.wsgi:application",
        BIN "gunicorn|--flag-of-the-future|shop:app",
        BIN "gunicorn|-e|DJANGO_SETTINGS_MODULE=shop.settings|wsgi",
        "python|-m|uvicorn|--host|other|--factory|shop.main:make",
        "python|-m|uvicorn|--no-access-log|shop:app|--loop|other:loop",
        BIN "hypercorn|--bind|other:80|shop:app",
        BIN "daphne|-s|other|-p|8001|shop.asgi:application",
        BIN "granian|--interface|asgi|shop:app",
        BIN "waitress-serve|--listen=*:8000|--call|shop:create_app",
        BIN "sanic|shop.server.app|--dev",
        "/v/bin/uwsgi|--http|other:80|--module|shop.wsgi:app",
        "uwsgi|-w|shop.wsgi",
        BIN "flask|--app|shop|run|--host|other",
        "python|-m|flask|--app=shop:make|run",
        BIN "celery|-A|shop|worker|-Q|other",
        "python|-m|celery|-Ashop.tasks|worker",
        BIN "django-admin|runserver|--settings=shop.settings",
        "python|manage.py|migrate|other|--settings|shop.settings",
        "python|-m|coverage|run|-m|gunicorn|shop:app",
        "python|-m|cProfile|-o|other|-m|shop",
        "gunicorn: worker [shop.wsgi:application]",
        "gunicorn: master [shop]",
        "[celeryd: celery@host:MainProcess] -active- (-A shop worker -Q other)",
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        expect_yours(commands[i], SITE "shop/cart.py", true);
        expect_yours(commands[i], SITE "other/cart.py", false);
    }
}

Test(scope, neither_a_runner_nor_the_value_of_its_option_is_yours)
{
    expect_yours("python|-m|pytest|-m|shop", SITE "pytest/__main__.py", false);
    expect_yours("python|-m|pytest|-m|shop", SITE "shop/a.py", false);
    expect_yours("python|-m|unittest", "/usr/lib/python3.11/unittest/case.py", false);
    expect_yours("python|-m|ipykernel_launcher", SITE "ipykernel_launcher.py", false);
    expect_yours("python|-m|joblib.externals.loky.backend.popen_loky_posix", SITE "joblib/a.py",
                 false);
    expect_yours(BIN "gunicorn|-k|uvicorn.workers.UvicornWorker|a:b", SITE "uvicorn/a.py", false);
    expect_yours(BIN "gunicorn|django.core.wsgi:get_wsgi_application()", SITE "django/a.py", false);
    expect_yours(BIN "gunicorn|-b|shop:8000", SITE "shop/a.py", false);
    expect_yours(BIN "gunicorn|-b|unix:shop", SITE "unix/a.py", false);
    expect_yours(BIN "celery|worker", SITE "worker/a.py", false);
    expect_yours("python|tool.py|-A|shop|shop:app", SITE "shop/a.py", false);
}

Test(scope, a_path_in_a_command_is_spelt_as_frames_have_it)
{
    const char *const cases[][3] = {
        {"/srv/app", "./job.py", "/srv/app/job.py"},
        {"/srv/app", "../x//job.py", "/srv/x/job.py"},
        {"/", "../../job.py", "/job.py"},
        {"", "/a/./b/..", "/a"},
        {"/a", "..", "/"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *path = scope_absolute_path(cases[i][0], span_of(cases[i][1]));
        cr_expect_str_eq(path, cases[i][2]);
        free(path);
    }
    cr_expect_null(scope_absolute_path("", span_of("job.py")));
}

#define SPAWN "python|-c|from multiprocessing.spawn import spawn_main; spawn_main(pipe_handle=7)"
#define LIBRARY "/usr/lib/python3.11/x.py:7:g"

Test(scope, a_spawned_worker_keeps_its_parents_package)
{
    struct profile *profile = profile_new(NULL);
    struct actor parent = actor_start(profile, (struct casting){.command = "python|-m|shop"});
    struct actor child = actor_start(profile, (struct casting){101, 100, .command = SPAWN});
    ACTOR_SPEND(&child, actor_stack(&child, "/v/site-packages/shop/a.py:2:f;" LIBRARY), 5);
    actor_tick(&child, 100);
    cr_expect_eq(row_at(profile, SCOPE_YOURS, "/v/site-packages/shop/a.py", 2).cost.values[0], 5);
    actor_exit(&child);
    actor_exit(&parent);
    profile_free(profile);
}

Test(scope, only_the_users_own_c_text_is_yours)
{
    const char *command = "python|-c|import x\n@x.wrap\ndef work():\n  x.g(lambda: 1)\nwork()";
#define TOP "<string>:5:<module>"
    expect_charged(NULL, command, TOP ";" LIBRARY, TOP);
    expect_charged(NULL, command, LIBRARY ";<string>:4:work:2;" LIBRARY, "<string>:4:work");
    expect_charged(NULL, command, TOP ";" LIBRARY ";<string>:4:<lambda>:4", "<string>:4:work");
    expect_charged(NULL, command, TOP ";<string>:3:__init__:2", TOP);
    expect_charged(NULL, command, TOP ";<string>:3:__create_fn__.<locals>.__eq__:2", TOP);
    expect_charged(NULL, command, TOP ";<string>:1:<lambda>:1", TOP);
    expect_charged(NULL, command, TOP ";" LIBRARY ";<string>:1:<module>", TOP);
    expect_charged(NULL, SPAWN, "<string>:1:<module>;" LIBRARY, LIBRARY);
}

Test(scope, leaves_that_are_not_python_are_never_charged)
{
    expect_charged(NULL, NULL, MAIN ";" LIBRARY ";/lib/libz.so:0:deflate", MAIN);
    expect_charged(NULL, NULL, LIBRARY ";" MARKER_GC, LIBRARY);
    expect_charged(&(struct profile_options){.all = true}, NULL,
                   MAIN ";" LIBRARY ";/lib/libz.so:0:deflate", LIBRARY);
    expect_charged(NULL, NULL, MARKER_NATIVE_THREADS ";/lib/libblas.so:0:dgemm",
                   "<native threads>:0:<native threads>");
}

Test(scope, options_change_which_files_are_yours)
{
    const char *frames = MAIN ";/app/util.py:2:h;/v/site-packages/flask/a.py:3:k;" LIBRARY;
    expect_charged(&(struct profile_options){.exclude = "nothing,util"}, NULL, frames, MAIN);
    expect_charged(&(struct profile_options){.only = "flask"}, NULL, frames,
                   "/v/site-packages/flask/a.py:3:k");
    expect_charged(&(struct profile_options){.only = "/app/", .exclude = "util"}, NULL, frames,
                   MAIN);
    expect_charged(&(struct profile_options){.all = true, .exclude = "/usr/lib"}, NULL, frames,
                   "/v/site-packages/flask/a.py:3:k");
}

Test(scope, a_lambda_or_comprehension_has_the_function_around_it)
{
    expect_charged(NULL, NULL, "/a.py:9:Cart.total.<locals>.<lambda>.<locals>.<genexpr>:9",
                   "/a.py:9:Cart.total");
    expect_charged(NULL, NULL, "/a.py:9:f.<locals>.g:8", "/a.py:9:f.<locals>.g");
    expect_charged(NULL, NULL, "/a.py:9:<lambda>:9", "/a.py:9:<module>");
    expect_charged(NULL, NULL, "/a.py:8:total:7;/a.py:9:<listcomp>:8", "/a.py:9:total");
}

Test(scope, the_source_names_the_function_when_the_interpreter_cannot)
{
    struct profile *profile = profile_new(NULL);
    struct actor actor = actor_start(profile, (struct casting){0});
    ACTOR_SPEND(&actor, actor_stack(&actor, LIBRARY ";/a.py:7:<lambda>:7"), 1);
    actor_tick(&actor, 100);
    struct source_request request;
    cr_assert(profile_next_source_request(profile, &request));
    cr_assert(profile_next_source_request(profile, &request));
    cr_expect_str_eq(request.path, "/a.py");
    profile_set_source(profile, request.file_id, SOURCE_PRESENT,
                       span_of("async def outer(\r\n):\r\n  def inner(): pass\r# note\n\n  if x:\n"
                               "    return lambda: 1\n"));
    cr_expect_not(profile_next_source_request(profile, &request));
    cr_expect_str_eq(row_at(profile, SCOPE_YOURS, "/a.py", 7).place.function, "outer");
    actor_exit(&actor);
    profile_free(profile);
}

Test(scope, a_compiled_function_is_paid_for_by_its_caller_but_not_where_its_graph_breaks)
{
#define COMPILED "/app/a.py:30:train:20;/v/site-packages/torch/_dynamo/eval_frame.py:900:wrapper;"
    struct profile *profile = profile_new(NULL);
    struct actor actor = actor_start(profile, (struct casting){0});
    const char *const stacks[] = {
        COMPILED "/app/a.py:5:forward:5;/v/site-packages/torch/_dynamo/eval_frame.py:1100:_fn;"
                 "/c/gf/cgfo4zbbcb7jlzgtvs7khouzsoh6b5iorkbsmybaj6iogyuagfcg.py:70:call;"
                 "<string>:5:launcher",
        COMPILED "/app/a.py:7:forward:5",
        COMPILED "/app/a.py:7:forward:5;/app/a.py:2:<lambda>:2",
        "/app/a.py:30:train:20;/app/a.py:3:one_liner:3",
    };
    const uint32_t lines[] = {30, 7, 2, 3};
    for (size_t i = 0; i < COUNT_OF(stacks); i++)
        ACTOR_SPEND(&actor, actor_stack(&actor, stacks[i]), [METRIC_GPU] = (int64_t)i + 1);
    actor_tick(&actor, 100);
    actor_exit(&actor);
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        cr_expect_eq(row_at(profile, SCOPE_YOURS, "/app/a.py", lines[i]).cost.values[METRIC_GPU],
                     (int64_t)i + 1);
    profile_free(profile);
}
