#include "remote/remote.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/lists.h"
#include "os/memory.h"
#include "python/frame.h"
#include "remote/exports.h"

#define WORD ((int32_t)sizeof(uintptr_t))
#define MAX_DATA_SIZE ((size_t)256 << 20)
#define MAX_VARIABLES 65536
#define CHECK_ATTEMPTS 4
#define DIGITS "0123456789"

/* In glibc's struct pthread before 2.34, which is the first to say where. */
#if defined(__aarch64__)
#define OLD_GLIBC_HANDLE_TID 0xd0
#else
#define OLD_GLIBC_HANDLE_TID 0x2d0
#endif

struct modules {
    struct py_reader *reader;
    struct exports executable, python, libc;
    /* Whether the executable's variables are taken to be copies of this Python's. */
    bool has_copies;
};

struct libraries {
    struct exports *items;
    size_t count, capacity;
};

/* How far a loaded Python gets. Of several, the one that gets furthest is the process's. */
enum standing {
    STANDING_NONE,
    STANDING_UNUSED,
    STANDING_REFUSED,
    STANDING_STARTED,
    STANDING_RUNS_CODE,
};

static bool fetch(struct page_reader *cache, uintptr_t page, uint8_t *copy)
{
    return pread(((struct remote *)cache)->memory, copy, cache->page_size, (off_t)page) ==
           (ssize_t)cache->page_size;
}

/* An executable that uses a library's variable has the only live copy of it. */
static struct py_extent find(const struct modules *modules, const struct exports *owner,
                             const char *name)
{
    struct py_extent copy = exports_find(&modules->executable, modules->reader, name);
    return copy.address ? copy : exports_find(owner, modules->reader, name);
}

static struct py_extent find_in_python(const struct modules *modules, const char *name)
{
    return modules->has_copies ? find(modules, &modules->python, name)
                               : exports_find(&modules->python, modules->reader, name);
}

static uintptr_t lookup(void *context, const char *name)
{
    return find_in_python(context, name).address;
}

static void find_modules(struct modules *modules, struct libraries *pythons, pid_t pid)
{
    struct os_modules mapped;
    if (!os_list_modules(pid, &mapped))
        return;
    for (size_t i = 0; i < mapped.count; i++) {
        struct exports exports;
        if (!exports_open(&exports, modules->reader, mapped.items[i].start))
            continue;
        if (i == 0)
            modules->executable = exports;
        if (exports_find(&exports, modules->reader, "Py_GetVersion").address)
            ARRAY_PUSH(*pythons, exports);
        if (!modules->libc.names &&
            exports_find(&exports, modules->reader, "gnu_get_libc_version").address)
            modules->libc = exports;
    }
    os_modules_free(&mapped);
}

/* The length of the version that `text` starts with, as in "3.9.18 (main" or "3.9.2 | packaged". */
static size_t version_length(const char *text)
{
    if ((text[0] != '2' && text[0] != '3') || text[1] != '.')
        return 0;
    const char *at = text + 2 + strspn(text + 2, DIGITS);
    if (at == text + 2 || *at != '.')
        return 0;
    at += 1 + strspn(at + 1, DIGITS "abrc+");
    return at[0] == ' ' && (at[1] == '(' || at[1] == '|') ? (size_t)(at - text) : 0;
}

/* Before 3.11, the only record is the buffer that Py_GetVersion fills during start-up. */
static void search_version(struct remote *remote, struct py_extent data)
{
    size_t size = data.size < MAX_DATA_SIZE ? data.size : MAX_DATA_SIZE;
    char *bytes = alloc_zeroed(size + 1, 1);
    ssize_t got = pread(remote->memory, bytes, size, (off_t)data.address);
    for (ssize_t at = 0; at < got && !remote->version[0]; at++) {
        size_t length = version_length(bytes + at);
        if (length)
            (void)snprintf(remote->version, sizeof remote->version, "%.*s", (int)length,
                           bytes + at);
    }
    free(bytes);
}

static void read_version(struct remote *remote, struct modules *modules, bool free_threaded)
{
    uintptr_t number = exports_find(&modules->python, modules->reader, "Py_Version").address;
    uint32_t hex = (uint32_t)py_int(modules->reader, number, 0);
    remote->version[0] = '\0';
    if (!hex) {
        search_version(remote, modules->python.data);
        return;
    }
    char stage[8] = "";
    uint32_t level = hex >> 4 & 0xf;
    if (level != 0xf)
        (void)snprintf(stage, sizeof stage, "%s%u",
                       level == 0xa   ? "a"
                       : level == 0xb ? "b"
                                      : "rc",
                       hex & 0xf);
    (void)snprintf(remote->version, sizeof remote->version, "%u.%u.%u%s%s", hex >> 24,
                   hex >> 16 & 0xff, hex >> 8 & 0xff, stage, free_threaded ? "t" : "");
}

/* Its offset depends on the size of libc's mutexes. It comes just before the runtime's second
 * pointer to the main interpreter. */
static uintptr_t find_gil_holder(const struct remote *remote, struct py_reader *reader)
{
    int32_t main_offset = remote->runtime.at.runtime_interpreters + WORD;
    uintptr_t main = py_word(reader, remote->state.address, main_offset);
    for (int32_t at = main_offset + WORD; main && (size_t)at < remote->state.size; at += WORD)
        if (py_word(reader, remote->state.address, at) == main)
            return remote->state.address + at - WORD;
    return 0;
}

static int32_t find_handle_tid(const struct modules *modules)
{
    /* For debuggers: the field's size in bits, a count, and its offset. */
    uintptr_t field = find(modules, &modules->libc, "_thread_db_pthread_tid").address;
    if (field)
        return py_int(modules->reader, field, 2 * sizeof(uint32_t));
    return modules->libc.names ? OLD_GLIBC_HANDLE_TID : 0;
}

/* Returns NULL, or what failed. */
static const char *open_threads(struct remote *remote, struct modules *modules)
{
    const struct py_offsets *at = &remote->runtime.at;
    remote->state = find_in_python(modules, "_PyRuntime");
    remote->bias = modules->python.bias;
    remote->data = modules->python.data;
    remote->float_type = lookup(modules, "PyFloat_Type");
    remote->eval = exports_find(&modules->python, modules->reader, "_PyEval_EvalFrameDefault");
    remote->handle_tid = find_handle_tid(modules);
    if (!remote->handle_tid && at->thread_tid == PY_ABSENT)
        return "without glibc its threads cannot be told apart";
    remote->gil_holder =
        at->thread_status == PY_ABSENT ? find_gil_holder(remote, modules->reader) : 0;
    if (at->thread_status == PY_ABSENT && !remote->gil_holder)
        return "its interpreter is not running";
    const char *fault = py_runtime_check(modules->reader);
    for (int i = 1; fault && i < CHECK_ATTEMPTS; i++)
        fault = py_runtime_check(remote_begin(remote));
    return fault;
}

static bool runs_code(struct py_reader *reader)
{
    struct py_thread_cursor cursor = {0};
    for (uintptr_t state; (state = py_next_thread(reader, &cursor));)
        if (py_current_frame(reader, state))
            return true;
    return false;
}

static enum standing unused(struct error *refusal)
{
    error_set(refusal, "it has loaded Python but not started it; try again once it has");
    return STANDING_UNUSED;
}

static enum standing inspect(struct remote *remote, struct modules *modules, struct error *refusal)
{
    bool free_threaded =
        exports_find(&modules->python, modules->reader, "_Py_MergeZeroLocalRefcount").address;
    read_version(remote, modules, free_threaded);
    if (!remote->version[0])
        return unused(refusal);
    char *rest;
    int major = (int)strtol(remote->version, &rest, 10);
    const struct py_layout *layout =
        py_layout_find(major, (int)strtol(rest + 1, NULL, 10), free_threaded);
    if (!layout) {
        error_set(refusal, "Python %s is not supported; use " PY_SUPPORTED_VERSIONS,
                  remote->version);
        return STANDING_REFUSED;
    }
    const char *fault = py_runtime_open(&remote->runtime, modules->reader, layout, lookup, modules);
    if (!fault && !py_runtime_has_started(modules->reader))
        return unused(refusal);
    fault = fault ?: open_threads(remote, modules);
    if (!fault)
        return runs_code(modules->reader) ? STANDING_RUNS_CODE : STANDING_STARTED;
    error_set(refusal, "Python %s failed the self-check (%s); use a release build", remote->version,
              fault);
    return STANDING_REFUSED;
}

/* Nothing says which library the executable's copies came from, so each is tried with and without
 * them. An executable that is a Python itself has none. */
static enum standing choose_python(struct remote *remote, struct modules modules,
                                   const struct libraries *pythons, struct error *refusal)
{
    bool may_have_copies =
        !exports_find(&modules.executable, modules.reader, "Py_GetVersion").address;
    struct modules chosen = modules;
    enum standing best = STANDING_NONE;
    for (int copies = may_have_copies; copies >= 0; copies--)
        for (size_t i = 0; i < pythons->count; i++) {
            modules.python = pythons->items[i];
            modules.has_copies = copies;
            enum standing standing = inspect(remote, &modules, refusal);
            if (standing == STANDING_RUNS_CODE)
                return standing;
            if (standing > best) {
                best = standing;
                chosen = modules;
            }
        }
    return best == STANDING_NONE ? best : inspect(remote, &chosen, refusal);
}

enum remote_verdict remote_open(struct remote *remote, pid_t pid, struct error *refusal)
{
    memset(remote, 0, sizeof *remote);
    pid_t live = os_live_thread(pid);
    remote->memory = live ? os_memory_open(live) : -1;
    if (remote->memory < 0)
        return live && (errno == EACCES || errno == EPERM) ? REMOTE_DENIED : REMOTE_ABSENT;
    page_reader_open(&remote->cache, &remote->runtime, fetch);
    struct modules modules = {.reader = remote_begin(remote)};
    struct libraries pythons = {0};
    find_modules(&modules, &pythons, live);
    enum standing standing = choose_python(remote, modules, &pythons, refusal);
    free(pythons.items);
    if (standing == STANDING_NONE)
        return REMOTE_ABSENT;
    remote->environment = find(&modules, &modules.libc, "__environ").address;
    return standing >= STANDING_STARTED ? REMOTE_READY : REMOTE_REFUSED;
}

void remote_close(struct remote *remote)
{
    if (remote->memory >= 0)
        close(remote->memory);
    remote->memory = -1;
}

bool remote_is_there(const struct remote *remote)
{
    uint8_t byte;
    return pread(remote->memory, &byte, 1, (off_t)remote->state.address) == 1;
}

pid_t remote_thread_id(struct remote *remote, uintptr_t state)
{
    struct py_reader *reader = &remote->cache.reader;
    const struct py_offsets *at = &remote->runtime.at;
    /* Python's own record is absent before 3.11, and early 3.11 leaves it stale after a fork. */
    if (!remote->handle_tid)
        return py_int(reader, state, at->thread_tid);
    return py_int(reader, py_word(reader, state, at->thread_handle), remote->handle_tid);
}

bool remote_holds_gil(struct remote *remote, uintptr_t state)
{
    struct py_reader *reader = &remote->cache.reader;
    const struct py_offsets *at = &remote->runtime.at;
    if (remote->gil_holder)
        return state && py_word(reader, remote->gil_holder, 0) == state;
    return py_int(reader, state, at->thread_status) >> at->thread_active_shift & 1;
}

char *remote_variable(struct remote *remote, const char *name)
{
    struct py_reader *reader = remote_begin(remote);
    uintptr_t entries = py_word(reader, remote->environment, 0), entry;
    size_t length = strlen(name);
    for (int32_t i = 0; i < MAX_VARIABLES && (entry = py_word(reader, entries, i * WORD)); i++) {
        char text[PATH_MAX] = {0};
        if (pread(remote->memory, text, sizeof text - 1, (off_t)entry) > 0 &&
            strncmp(text, name, length) == 0 && text[length] == '=')
            return alloc_text(span_of(text + length + 1));
    }
    return NULL;
}
