#include "outside/injector.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/preload_list.h"
#include "capture/channel.h"
#include "capture/start_request.h"
#include "outside/drop_box.h"
#include "outside/pending_call.h"
#include "profile/model/collect.h"

/* From when the interpreter takes the call. It may have to wait for the loader or for the GIL. */
#define STARTING_NS (10 * NS_PER_S)
#define DELETED " (deleted)"

/* It imports nothing, since it may interrupt an import, and it has names of its own. See
 * base/late_request.h for why success is an exception. */
#define SCRIPT                                                                                     \
    "try:exec(r'''try:\n"                                                                          \
    " try:__import__('_imp').create_dynamic(type('',(),{'name':'pytop','origin':'%s'}))\n"         \
    " except LookupError as e:e.args[0](b'%s')\n"                                                  \
    "except(ImportError,RuntimeError,SystemError)as e:\n"                                          \
    " with open('%s','wb')as f:f.write(str(e).encode(errors='replace'))\n"                         \
    "''',{})\n"                                                                                    \
    "except Exception:pass\n"

struct injection {
    struct pending_call call;
    const struct drop_box *box;
    /* Where the script says why it failed. */
    int note;
    /* When the interpreter took the call, or 0. */
    int64_t taken_ns;
};

struct injector {
    struct injector_setup setup;
    int poller;
    ARRAY(struct drop_box *) boxes;
    ARRAY(struct injection *) waiting;
    /* That of the latest process. */
    uid_t user;
    bool has_told_time;
};

struct injector *injector_new(const struct injector_setup *setup)
{
    struct injector *injector = alloc_zeroed(1, sizeof *injector);
    *injector = (struct injector){.setup = *setup, .poller = epoll_create1(EPOLL_CLOEXEC)};
    return injector;
}

static void end_injection(struct injection *injection)
{
    pending_call_close(&injection->call);
    if (injection->note >= 0)
        close(injection->note);
    free(injection);
}

void injector_free(struct injector *injector)
{
    for (size_t i = 0; i < injector->waiting.count; i++)
        end_injection(injector->waiting.items[i]);
    for (size_t i = 0; i < injector->boxes.count; i++) {
        drop_box_close(injector->boxes.items[i]);
        free(injector->boxes.items[i]);
    }
    free(injector->waiting.items);
    free(injector->boxes.items);
    close(injector->poller);
    free(injector);
}

int injector_fd(const struct injector *injector)
{
    return injector->poller;
}

bool injector_is_waiting(const struct injector *injector)
{
    return injector->waiting.count;
}

bool injector_covers(const struct injector *injector, pid_t pid)
{
    for (size_t i = 0; i < injector->waiting.count; i++)
        if (injector->waiting.items[i]->call.pid == pid)
            return true;
    return collector_has_agent(injector->setup.collector, pid);
}

static void tell_refusal(struct injector *injector, pid_t pid, const struct error *refusal)
{
    char *text = alloc_format("process %d cannot take the agent, so it is read from outside: %s",
                              pid, refusal->message);
    profile_add_notice(injector->setup.profile, 0, NOTICE_ERROR, span_of(text));
    free(text);
}

static const struct drop_box *box_for(struct injector *injector, pid_t pid, struct error *error)
{
    for (size_t i = 0; i < injector->boxes.count; i++)
        if (drop_box_serves(injector->boxes.items[i], pid))
            return injector->boxes.items[i];
    char *agent = preload_find_agent(error);
    struct drop_box *box = alloc_zeroed(1, sizeof *box);
    bool is_open = agent && drop_box_open(box, pid, agent, error);
    free(agent);
    if (!is_open) {
        free(box);
        return NULL;
    }
    ARRAY_PUSH(injector->boxes, box);
    channel_watch(injector->poller, box->listener.fd);
    return box;
}

/* A filter cannot be read from outside, and one that kills would do so as the agent loads. Those
 * that pytop runs under do not, and nor does the one that a container's runtime gives. */
static bool has_unknown_filter(pid_t pid)
{
    int known = os_thread_filters(OS_THIS_THREAD, 0);
    known += !known && !os_process_shares_ids(pid);
    struct pids tids = {0};
    bool found = false;
    os_list_threads(pid, 0, &tids);
    for (size_t i = 0; !found && i < tids.count; i++)
        found = os_thread_filters(pid, tids.items[i]) > known;
    free(tids.items);
    return found;
}

/* For the inside of a Python literal. A str's escapes become the same bytes again in a path. */
static char *escape(struct span text)
{
    struct buffer out = {0};
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        char *piece = byte >= 0x80                             ? alloc_format("\\udc%02x", byte)
                      : byte == '\n'                           ? alloc_format("\\n")
                      : isalnum(byte) || strchr("/._-=", byte) ? alloc_format("%c", byte)
                                                               : alloc_format("\\x%02x", byte);
        buffer_append(&out, span_of(piece));
        free(piece);
    }
    char *escaped = alloc_text(buffer_span(&out));
    buffer_free(&out);
    return escaped;
}

/* An agent is never unloaded, so one that is there is used again. The loader knows it by its name
 * even when the file has gone. */
static char *escaped_agent(pid_t pid, const struct drop_box *box)
{
    struct os_modules modules;
    struct span path = span_of(box->agent);
    os_list_modules(os_live_thread(pid), &modules);
    for (size_t i = 0; i < modules.count; i++) {
        struct span name = span_of(modules.items[i].path);
        name.size -= span_ends_with(name, DELETED) ? strlen(DELETED) : 0;
        path = span_ends_with(name, "/" AGENT_FILE_NAME) ? name : path;
    }
    char *escaped = escape(path);
    os_modules_free(&modules);
    return escaped;
}

static bool send_script(struct injector *injector, struct injection *injection,
                        struct error *refusal)
{
    const struct drop_box *box = injection->box;
    char *agent = escaped_agent(injection->call.pid, box);
    char *request = start_request_new(box->socket, box->agent, injector->setup.settings);
    char *literal = escape(span_of(request)), *note;
    injection->note = drop_box_add_note(box, injection->call.pid, &note);
    char *script = alloc_format(SCRIPT, agent, literal, note);
    bool is_sent = pending_call_send(&injection->call, script, refusal);
    free(script);
    free(note);
    free(literal);
    free(request);
    free(agent);
    return is_sent;
}

bool injector_begin(struct injector *injector, pid_t pid)
{
    struct injection *injection = alloc_zeroed(1, sizeof *injection);
    injection->note = -1;
    struct error refusal;
    bool is_sent =
        pending_call_open(&injection->call, pid, &refusal) &&
        (!has_unknown_filter(pid) ||
         error_set(&refusal, "its seccomp filter might kill it for the agent's calls")) &&
        (injection->box = box_for(injector, pid, &refusal)) &&
        send_script(injector, injection, &refusal);
    if (is_sent) {
        injector->user = os_process_user(pid);
        ARRAY_PUSH(injector->waiting, injection);
        return true;
    }
    tell_refusal(injector, pid, &refusal);
    end_injection(injection);
    return false;
}

static void tell_time(struct injector *injector)
{
    char text[128];
    struct tm local;
    localtime_r(&(time_t){time(NULL)}, &local);
    (void)strftime(text, sizeof text, "memory is counted since %H:%M:%S, when the agent came",
                   &local);
    if (!injector->has_told_time && !injector->setup.settings.cpu_only)
        profile_add_notice(injector->setup.profile, 0, NOTICE_INFO, span_of(text));
    injector->has_told_time = true;
}

static void accept_agents(struct injector *injector, const struct drop_box *box)
{
    struct family *family = injector->setup.family;
    struct caller caller;
    for (int fd; (fd = socket_accept_anyone(&box->listener, &caller)) >= 0;) {
        if (map_get(&family->known, caller.pid) <= 0)
            family_scan(family);
        struct os_stat stat = {.start_ns = clock_now()};
        /* A short child can be gone by now, and then it is known only by its user. */
        bool exists = os_stat(caller.pid, 0, &stat);
        if (exists ? map_get(&family->known, caller.pid) <= 0
                   : !caller.is_trusted && caller.user != injector->user) {
            close(fd);
            continue;
        }
        collector_accept_agent(injector->setup.collector, fd, caller, stat.start_ns);
        tell_time(injector);
    }
}

static bool read_note(const struct injection *injection, struct error *refusal)
{
    char text[256];
    ssize_t size = pread(injection->note, text, sizeof text, 0);
    if (size > 0)
        error_set(refusal, "%.*s", (int)size, text);
    return size > 0;
}

/* False once there is no more to wait for. */
static bool tend(struct injector *injector, struct injection *injection)
{
    struct pending_call *call = &injection->call;
    struct error refusal;
    int64_t now_ns = clock_now(), patience_ns = injector->setup.patience_ns;
    if (collector_has_agent(injector->setup.collector, call->pid) ||
        !remote_is_there(&call->remote))
        return false;
    if (!injection->taken_ns && !pending_call_nudge(call))
        injection->taken_ns = now_ns;
    if (injection->taken_ns && now_ns > injection->taken_ns + STARTING_NS)
        error_set(&refusal, "it ran pytop's script to no effect; an audit hook may forbid it");
    else if (!injection->taken_ns && now_ns > call->sent_ns + patience_ns)
        error_set(&refusal, "%s ran no bytecode for %.2g s; try again while it works",
                  call->remote.runtime.layout->minor < 12 ? "its main thread" : "it",
                  (double)patience_ns / NS_PER_S);
    else if (!read_note(injection, &refusal))
        return true;
    tell_refusal(injector, call->pid, &refusal);
    return false;
}

bool injector_tend(struct injector *injector)
{
    for (size_t i = 0; i < injector->boxes.count; i++)
        accept_agents(injector, injector->boxes.items[i]);
    size_t kept = 0;
    bool has_given_up = false;
    for (size_t i = 0; i < injector->waiting.count; i++) {
        struct injection *injection = injector->waiting.items[i];
        if (tend(injector, injection)) {
            injector->waiting.items[kept++] = injection;
            continue;
        }
        has_given_up |= !collector_has_agent(injector->setup.collector, injection->call.pid);
        end_injection(injection);
    }
    injector->waiting.count = kept;
    return has_given_up;
}
