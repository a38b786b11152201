/* The way in for a Python that is already running; base/late_request.h has its terms. */
#include "base/environment.h"
#include "base/late_request.h"
#include "base/preload_list.h"
#include "sampler/hooks/arrow.h"
#include "sampler/hooks/exec.h"
#include "sampler/hooks/global.h"
#include "sampler/hooks/process.h"
#include "sampler/hooks/python_allocator.h"
#include "sampler/hooks/table.h"
#include "sampler/hooks/timer.h"
#include "sampler/program/late/run.h"
#include "sampler/program/loaded.h"
#include "sampler/shared/glibc_only.h"

#define METH_O 8

/* PyMethodDef, which is part of the stable ABI. */
struct method {
    const char *name;
    void *(*function)(void *self, void *argument);
    int flags;
    const char *doc;
};

static struct {
    void *(*new_function)(struct method *method, void *self, void *module);
    void *(*new_bytes)(const char *text);
    char *(*text_of)(void *bytes);
    void (*raise)(void *type, void *value);
    void (*raise_text)(void *type, const char *text);
    void (*release)(void *object);
    void **answer, **refusal;
    /* An address in the interpreter's code. */
    void *caller;
} python;

static void *answer_with(void *value)
{
    if (value) {
        python.raise(*python.answer, value);
        python.release(value);
    }
    return NULL;
}

/* Those that are imported later pass through hooks/extension.c. */
static void see_extensions(void)
{
    const char *path;
    for (size_t i = 0; (path = loaded_library("libarrow.so", i)); i++) {
        /* It stays open, as its hooks must. */
        void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
        if (library)
            arrow_see_extension(library);
    }
    if (!agent.process.greenlets.keys && loaded_library("_greenlet.", 0))
        agent.process.greenlets.are_older = true;
}

static bool is_first_agent(void)
{
    Dl_info own;
    const char *first = loaded_library(AGENT_FILE_NAME, 0);
    return !first || (dladdr(&agent, &own) && strcmp(own.dli_fname, first) == 0);
}

static const char *install(void)
{
    if (agent.next_code_destructor)
        return NULL;
    return table_install_late() && process_hook_interpreter()
               ? NULL
               : "it does not let the agent change its libraries' tables";
}

static const char *start(const char *request)
{
    static char text[LATE_REQUEST_SIZE];
    char *settings[INHERITED_MAX_SETTINGS + 2] = {0}, *rest = text;
    if (!GLIBC_IS_PRESENT)
        return "the agent needs glibc";
    if (!is_first_agent())
        return "it has another copy of the agent loaded";
    if (snprintf(text, sizeof text, "%s", request) >= (int)sizeof text)
        return "the path of the agent is too long";
    for (size_t i = 0; rest && i < COUNT_OF(settings) - 1; i++)
        settings[i] = strsep(&rest, "\n");
    table_resolve_late();
    const char *obstacle = late_run_check(&agent, python.caller) ?: install();
    if (obstacle)
        return obstacle;
    obstacle = late_run_begin(&agent, settings, on_timer_signal);
    if (obstacle)
        return obstacle;
    if (agent.process.watching_memory)
        python_allocator_wrap();
    see_extensions();
    return NULL;
}

/* NULL, or why it is refused. */
static const char *carry_out(const char *request, const char **answer)
{
    const struct process *process = &agent.process;
    if (strncmp(request, LATE_START, strlen(LATE_START)) == 0)
        return start(request + strlen(LATE_START));
    if (strcmp(request, LATE_STOP) == 0)
        late_run_end(&agent);
    else if (strcmp(request, LATE_FLUSH) == 0)
        exec_flush();
    else if (strcmp(request, LATE_SOCKET) == 0)
        *answer = process_is_profiled(process) ? process->settings.socket : "";
    else if (strcmp(request, LATE_REGIONS) != 0)
        return "its agent is of an older pytop";
    else if (process_is_profiled(process))
        late_run_find_regions(&agent);
    return NULL;
}

static void *on_request(void *self, void *bytes)
{
    (void)self;
    /* Without a GIL, two threads can come at once. */
    static _Atomic pid_t busy;
    const char *request = python.text_of(bytes), *answer = "";
    if (!request)
        return NULL;
    const char *obstacle = "another thread is starting or stopping the agent";
    if (atomic_exchange(&busy, getpid()) != getpid()) {
        struct aside aside = local_step_aside();
        obstacle = carry_out(request, &answer);
        dlerror();
        aside.heap = aside.copies = 0;
        local_step_back(aside);
        busy = 0;
    }
    if (!obstacle)
        return answer_with(python.new_bytes(answer));
    python.raise_text(*python.refusal, obstacle);
    return NULL;
}

__attribute__((visibility("default"))) void *PyInit_pytop(void);

/* It makes no module, which would take a struct that differs by version, and turn a GIL on. */
void *PyInit_pytop(void)
{
    static struct method method = {"pytop", on_request, METH_O, NULL};
    python.caller = __builtin_return_address(0);
    bool is_whole = (python.new_function = dlsym(RTLD_DEFAULT, "PyCFunction_NewEx")) &&
                    (python.new_bytes = dlsym(RTLD_DEFAULT, "PyBytes_FromString")) &&
                    (python.text_of = dlsym(RTLD_DEFAULT, "PyBytes_AsString")) &&
                    (python.raise = dlsym(RTLD_DEFAULT, "PyErr_SetObject")) &&
                    (python.raise_text = dlsym(RTLD_DEFAULT, "PyErr_SetString")) &&
                    (python.release = dlsym(RTLD_DEFAULT, "Py_DecRef")) &&
                    (python.answer = dlsym(RTLD_DEFAULT, "PyExc_LookupError")) &&
                    (python.refusal = dlsym(RTLD_DEFAULT, "PyExc_RuntimeError"));
    return is_whole ? answer_with(python.new_function(&method, NULL, NULL)) : NULL;
}
