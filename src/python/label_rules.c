#include "python/label_rules.h"

#define RULE(kind_, file_, function_, local_, ...)                                                 \
    {                                                                                              \
        .kind = (kind_), .file = (file_), .function = (function_), .local = (local_), __VA_ARGS__  \
    }
#define ENDPOINT(...) RULE(LABEL_ENDPOINT, __VA_ARGS__)
#define JOB(...) RULE(LABEL_JOB, __VA_ARGS__)
#define TEST(...) RULE(LABEL_TEST, __VA_ARGS__)
#define TEMPLATE(...) RULE(LABEL_TEMPLATE, __VA_ARGS__)
#define IMPORT(...) RULE(LABEL_IMPORT, __VA_ARGS__)

#define DJANGO(file, function)                                                                     \
    ENDPOINT("/django/core/handlers/" file, function, "request", .paths = {"resolver_match.route"})
/* For middleware. Under a mount, the scope has only the last part of the route. */
#define STARLETTE(file, function)                                                                  \
    ENDPOINT("/starlette/" file, function, "scope",                                                \
             .paths = {"fastapi.effective_route_context.path", "route.path"},                      \
             .unless = "app_root_path")
#define STARLETTE_PART(function)                                                                   \
    ENDPOINT("/starlette/routing.py", function, "self", .role = RULE_PART_OF_NAME,                 \
             .paths = {"path"}, .request = "scope")
#define SANIC(file, function) ENDPOINT(file, function, "request", .paths = {"route.path"})
#define GUNICORN(file, class)                                                                      \
    ENDPOINT("/gunicorn/workers/" file, class ".handle_request", "self", .role = RULE_SERVES,      \
             .call = "request_start")
/* These are below pluggy's frames, so that each test adds few stacks. */
#define PYTEST(function)                                                                           \
    TEST("/_pytest/runner.py", function, "item", .paths = {"_id._str_cache", "_nodeid"})
#define JINJA(function) TEMPLATE("/jinja2/environment.py", function, "self", .paths = {"name"})

const struct label_rule label_rules[] = {
    DJANGO("base.py", "BaseHandler.get_response"),
    DJANGO("base.py", "BaseHandler.get_response_async"),
    DJANGO("asgi.py", "ASGIHandler.handle.<locals>.process_request"),
    /* Below middleware that is not async, the request goes on in another task. */
    DJANGO("exception.py", "convert_exception_to_response.<locals>.inner"),
    ENDPOINT("/asgiref/sync.py", "SyncToAsync.__call__.<locals>.func.<locals>.run_child",
             "calling_task", .role = RULE_WORKS_FOR_TASK),
    ENDPOINT("/asgiref/sync.py", "SyncToAsync.__call__", "calling_task",
             .role = RULE_AWAITS_HELPER),
    ENDPOINT("/asgiref/sync.py", "AsyncToSync.__call__", "args", .role = RULE_WAITS_FOR_HELPER,
             .paths = {"0.scope"}),

    ENDPOINT("/flask/app.py", "Flask.wsgi_app", "ctx",
             .paths = {"request.url_rule.rule", "_request.url_rule.rule"}),

    STARLETTE("applications.py", "Starlette.__call__"),
    STARLETTE("middleware/base.py", "BaseHTTPMiddleware.__call__.<locals>.call_next.<locals>.coro"),
    STARLETTE_PART("Route.handle"),
    STARLETTE_PART("WebSocketRoute.handle"),
    STARLETTE_PART("Mount.handle"),
    /* For a moment here the scope has the route without its router's prefix. */
    ENDPOINT("/fastapi/routing.py", "_IncludedRouter._handle_selected", "scope",
             .paths = {"fastapi.effective_route_context.path"}, .unless = "app_root_path"),
    ENDPOINT("/fastapi/routing.py", "APIRoute.handle", "effective_context",
             .role = RULE_PART_OF_NAME, .paths = {"path"}, .request = "scope"),
    ENDPOINT("/starlette/middleware/base.py", "BaseHTTPMiddleware.__call__.<locals>.call_next",
             "request", .role = RULE_AWAITS_HELPER),
    ENDPOINT("/starlette/middleware/base.py",
             "BaseHTTPMiddleware.__call__.<locals>.call_next.<locals>.body_stream", "recv_stream",
             .role = RULE_AWAITS_HELPER),
    ENDPOINT("/anyio/_backends/_asyncio.py", "WorkerThread.run", "future",
             .role = RULE_WORKS_FOR_FUTURE),
    ENDPOINT("/anyio/_backends/_asyncio.py", "WorkerThread._run_job", "future",
             .role = RULE_WORKS_FOR_FUTURE),
    /* There is no future yet while it waits for a free thread. */
    ENDPOINT("/anyio/_backends/_asyncio.py", "AsyncIOBackend.run_sync_in_worker_thread", "future",
             .role = RULE_AWAITS_HELPER),

    ENDPOINT("/aiohttp/web_protocol.py", "RequestHandler._handle_request", "request",
             .paths = {"_match_info._route._resource._formatter",
                       "_match_info._route._resource._path",
                       "_match_info._route._resource._prefix"}),

    GUNICORN("sync.py", "SyncWorker"),
    GUNICORN("gthread.py", "ThreadWorker"),
    GUNICORN("base_async.py", "AsyncWorker"),

    SANIC("/sanic/app.py", "Sanic.handle_request"),
    /* As it starts, Sanic compiles that method again, with its name for a file. */
    SANIC("handle_request", "handle_request"),

    JOB("/celery/app/trace.py", "build_tracer.<locals>.trace_task", "name", .role = RULE_NAME,
        .call = "time_start"),
    JOB("/rq/job.py", "Job.perform", "self", .paths = {"_func_name"}, .call = "self",
        .call_path = "_id"),

    PYTEST("pytest_runtest_setup"),
    PYTEST("pytest_runtest_call"),
    PYTEST("pytest_runtest_teardown"),
    TEST("/unittest/case.py", "TestCase.run", "self", .role = RULE_METHOD_NAME,
         .paths = {"_testMethodName"}),

    TEMPLATE("/django/template/base.py", "Template.render", "self", .uses = "bind_template",
             .paths = {"name"}),
    JINJA("Template.render"),
    JINJA("Template.render_async"),
    JINJA("Template.generate"),
    JINJA("Template.generate_async"),

    RULE(LABEL_CELL, "/IPython/core/interactiveshell.py", "InteractiveShell.run_code", "result",
         .role = RULE_PROMPT, .paths = {"execution_count"}),

    IMPORT("<frozen importlib._bootstrap>", "_find_and_load", "name", .role = RULE_NAME),
};

const size_t label_rule_count = COUNT_OF(label_rules);

_Static_assert(COUNT_OF(label_rules) < UINT8_MAX, "a site keeps its rule in a byte");
