#include "profile/feed/runners.h"

#define DJANGO "DJANGO_SETTINGS_MODULE"

static const struct runner runners[] = {
    {.names = "gunicorn",
     .serves = true,
     .variables = DJANGO,
     .file_options = "-c --config",
     .default_file = "gunicorn.conf.py",
     .settings = "wsgi_app"},
    {.names = "uvicorn", .serves = true, .variables = "UVICORN_APP " DJANGO},
    {.names = "hypercorn daphne granian waitress waitress-serve sanic dramatiq huey_consumer "
              "huey_consumer.py huey arq",
     .serves = true,
     .app_options = "--app",
     .variables = DJANGO},
    {.names = "uwsgi uwsgi_python3 uwsgi-core pyuwsgi",
     .app_options = "-w --module --wsgi",
     .variables = "UWSGI_MODULE " DJANGO,
     .file_options = "--ini",
     .settings = "module wsgi"},
    {.names = "flask quart", .app_options = "-A --app", .variables = "FLASK_APP QUART_APP"},
    {.names = "celery billiard", .app_options = "-A --app", .variables = "CELERY_APP " DJANGO},
    {.names = "litestar", .app_options = "--app", .variables = "LITESTAR_APP"},
    {.names = "fastapi fastapi_cli", .app_options = "-e --entrypoint"},
    {.names = "django django-admin django-admin.py manage.py",
     .app_options = "--settings",
     .variables = DJANGO},
    {.names = "pytest py.test _pytest", .app_options = "--ds", .variables = DJANGO},
    {.names = "rq rqworker", .variables = DJANGO},
    {.names = "coverage cProfile profile profiling pdb trace debugpy memray scalene pyinstrument "
              "torch torchrun accelerate deepspeed mpi4py gevent",
     .wraps = true},
    {.names = "unittest doctest nose nose2 tox nox behave robot locust twisted aiohttp streamlit "
              "IPython ipykernel ipykernel_launcher jupyter jupyter_core jupyter_client "
              "jupyter_server jupyter_console jupyterlab notebook nbconvert nbclient papermill "
              "marimo joblib loky dask distributed ray pyspark multiprocessing concurrent "
              "watchfiles watchdog ddtrace newrelic opentelemetry"},
};

static const char flags[] =
    "-D -R -d -r -s --access-log --access-logs --auto-reload --auto-tls --call --capture-output "
    "--casefold-http-method --check-config --coffee --daemon --date-header --debug --dev "
    "--disable-redirect-access-to-syslog --do-handshake-on-connect --enable-backlog-metric "
    "--enable-stdio-inheritance --expose-tracebacks --factory --fast --initgroups --log "
    "--log-syslog --motd --permit-obsolete-folding --permit-unconventional-http-method "
    "--permit-unconventional-http-version --preload --print-config --proxy-headers --reload "
    "--repl --reset-contextvars --respawn-failed-workers --reuse-port --server-header --simple "
    "--single-process --spew --strip-header-spaces --suppress-ragged-eofs --tls-strict-host "
    "--use-colors --ws";

bool runner_list_has(const char *list, struct span word)
{
    while (list && *list) {
        size_t size = strcspn(list, " ");
        if (span_equal((struct span){(const uint8_t *)list, size}, word))
            return true;
        list += size + (list[size] == ' ');
    }
    return false;
}

const struct runner *runner_find(struct span name)
{
    for (size_t i = 0; i < COUNT_OF(runners); i++)
        if (runner_list_has(runners[i].names, name))
            return &runners[i];
    return NULL;
}

bool runner_is_flag(struct span option)
{
    return runner_list_has(flags, option) ||
           (option.size > strlen("--no-") && memcmp(option.data, "--no-", strlen("--no-")) == 0);
}
