#include "os/linux/parse.h"

#include <string.h>

#include "base/hash.h"

/* Whatever release it claims to be. */
#define GVISOR_VERSION "#1 SMP Sun Jan 10 15:06:54 PST 2016"

/* From this release, a CPU timer expires as its thread returns to user code
 * (POSIX_CPU_TIMERS_TASK_WORK). Before, it did so in the tick, which may be inside a call. */
#define RELEASE(major, minor) ((major)*1000 + (minor))
#ifdef __aarch64__
#define FIRST_SAFE_RELEASE RELEASE(5, 16)
#else
#define FIRST_SAFE_RELEASE RELEASE(5, 9)
#endif

static const char *skip_blanks(const char *at)
{
    while (*at == ' ' || *at == '\t')
        at++;
    return at;
}

/* Passes any blanks, one word, and the blanks after it. */
static const char *skip_word(const char *at)
{
    at = skip_blanks(at);
    while (*at && *at != ' ' && *at != '\t')
        at++;
    return skip_blanks(at);
}

/* Not strtoull, which follows the program's locale and needs a newer glibc in new builds. */
uint64_t parse_number(const char **text, unsigned base)
{
    const char *at = skip_blanks(*text);
    if (at[0] == '0' && at[1] == 'x')
        at += 2;
    uint64_t value = 0;
    for (;; at++) {
        unsigned digit = *at >= 'a' ? *at - 'a' + 10u : *at <= '9' ? *at - (unsigned)'0' : base;
        if (digit >= base)
            break;
        value = value * base + digit;
    }
    *text = at;
    return value;
}

static enum os_state state_of(char letter)
{
    return letter == 'R'                    ? OS_RUNNING
           : letter == 'S'                  ? OS_SLEEPING
           : letter == 'Z' || letter == 'X' ? OS_ENDED
                                            : OS_HELD;
}

bool parse_stat(const char *text, struct stat_fields *fields)
{
    /* Fields are counted from the end of the name, which can hold anything. */
    const char *at = strrchr(text, ')');
    if (!at || at[1] != ' ' || !at[2])
        return false;
    *fields = (struct stat_fields){.state = state_of(at[2])};
    for (size_t i = STAT_STATE; i < COUNT_OF(fields->at); i++)
        fields->at[i] = at = skip_word(at);
    return true;
}

uint64_t parse_stat_number(const struct stat_fields *fields, enum stat_field field)
{
    const char *at = fields->at[field];
    return parse_number(&at, 10);
}

/* The next whole line that starts with `label`, without its end; empty when there is no more. */
static struct span next_status_line(const char **text, const char *label)
{
    size_t size = strlen(label);
    for (const char *line = *text, *end; (end = strchr(line, '\n')); line = end + 1)
        if (strncmp(line, label, size) == 0) {
            *text = end + 1;
            return (struct span){(const uint8_t *)line, end - line};
        }
    return (struct span){0};
}

int64_t parse_status_number(const char *text, const char *label)
{
    for (struct span line; (line = next_status_line(&text, label)).size;) {
        const char *last = memrchr(line.data, '\t', line.size);
        if (last && line.data[strlen(label)] == ':')
            return (int64_t)parse_number(&last, 10);
    }
    return -1;
}

uint64_t parse_status_rights(const char *text)
{
    static const char *const labels[] = {"Uid", "Gid", "Groups", "Cap", "NoNewPrivs", "Seccomp"};
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        const char *rest = text;
        for (struct span line; (line = next_status_line(&rest, labels[i])).size;)
            hash = hash_word(hash + hash_span(line));
    }
    return hash;
}

/* "start-end perms offset device inode path" */
bool parse_mapping(const char *line, struct os_mapping *mapping)
{
    mapping->start = parse_number(&line, 16);
    if (*line++ != '-')
        return false;
    mapping->end = parse_number(&line, 16);
    if (strnlen(line, sizeof " rwxp") < sizeof " rwxp")
        return false;
    mapping->is_code = line[3] == 'x';
    mapping->is_accessible = strncmp(line, " ---", strlen(" ---")) != 0;
    mapping->is_shared = line[4] == 's';
    line = skip_word(line);
    mapping->offset = parse_number(&line, 16);
    line = skip_word(line);
    mapping->inode = parse_number(&line, 10);
    mapping->path = skip_blanks(line);
    return true;
}

struct os_schedule parse_schedstat(const char *text)
{
    struct os_schedule schedule;
    schedule.cpu_ns = (int64_t)parse_number(&text, 10);
    schedule.runnable_ns = (int64_t)parse_number(&text, 10);
    schedule.slices = (int64_t)parse_number(&text, 10);
    return schedule;
}

int64_t parse_statm_resident_pages(const char *text)
{
    text = skip_word(text);
    return (int64_t)parse_number(&text, 10);
}

pid_t parse_loadavg_newest_pid(const char *text)
{
    const char *last = strrchr(text, ' ');
    return last ? (pid_t)parse_number(&last, 10) : 0;
}

const char *parse_keyed(const char *text, const char *key)
{
    size_t size = strlen(key);
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, key, size) == 0 && line[size] == ' ')
            return line + size + 1;
    }
    return NULL;
}

/* Whether a list of names with commas between them, which `end` ends, has the memory controller. */
static bool lists_memory(const char *at, const char *end)
{
    for (const char *stop; at < end; at = stop + 1) {
        stop = memchr(at, ',', end - at) ?: end;
        if (span_equal((struct span){(const uint8_t *)at, stop - at}, span_of("memory")))
            return true;
    }
    return false;
}

/* "id:controllers:path". Version 2 lists none, and has memory only if no other hierarchy does. */
bool parse_cgroup_path(const char *text, char path[PATH_MAX], bool *is_version_2)
{
    bool found = false;
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        const char *first = memchr(text, ':', end - text);
        const char *second = first ? memchr(first + 1, ':', end - first - 1) : NULL;
        if (!second || end - second > PATH_MAX ||
            !(second == first + 1 ? !found : lists_memory(first + 1, second)))
            continue;
        found = true;
        *is_version_2 = second == first + 1;
        memcpy(path, second + 1, end - second - 1);
        path[end - second - 1] = '\0';
    }
    return found;
}

/* A path in `mountinfo`, where blanks are written in octal. Returns its length; 0 for the root. */
static size_t unescape_path(const char *at, char path[PATH_MAX])
{
    size_t size = 0;
    while (*at && *at != ' ' && size < PATH_MAX - 1) {
        bool escaped = at[0] == '\\' && at[1] && at[2] && at[3];
        path[size++] = (char)(escaped ? (at[1] & 3) << 6 | (at[2] & 7) << 3 | (at[3] & 7) : *at);
        at += escaped ? 4 : 1;
    }
    size -= size == 1;
    path[size] = '\0';
    return size;
}

/* "id parent device root mount-point options [tags] - type source options" */
bool parse_cgroup_mount(const char *line, const char *path, struct os_cgroup *cgroup)
{
    const char *type = strstr(line, cgroup->is_version_2 ? " - cgroup2 " : " - cgroup ");
    if (!type)
        return false;
    const char *options = skip_word(skip_word(skip_word(type)));
    if (!cgroup->is_version_2 && !lists_memory(options, options + strlen(options)))
        return false;
    char part[PATH_MAX];
    line = skip_word(skip_word(skip_word(line)));
    size_t size = unescape_path(line, part);
    /* A place outside the reader's cgroup namespace starts with "/..". */
    if (strncmp(path, part, size) != 0 || (path[size] && path[size] != '/') ||
        strncmp(path + size, "/..", 3) == 0)
        return false;
    const char *rest = strcmp(path + size, "/") == 0 ? "" : path + size;
    size = unescape_path(skip_word(line), part);
    if (size + strlen(rest) >= PATH_MAX)
        return false;
    memcpy(cgroup->directory, part, size);
    memcpy(cgroup->directory + size, rest, strlen(rest) + 1);
    cgroup->mount_size = size;
    return true;
}

/* Version 2 says "max", and version 1 the largest count of whole pages. */
int64_t parse_cgroup_bytes(const char *text)
{
    uint64_t bytes = parse_number(&text, 10);
    return bytes < INT64_MAX / 2 ? (int64_t)bytes : 0;
}

struct os_kernel parse_kernel(const char *release, const char *version)
{
    uint64_t major = parse_number(&release, 10);
    release += *release == '.';
    uint64_t minor = parse_number(&release, 10);
    bool is_gvisor = strcmp(version, GVISOR_VERSION) == 0;
    return (struct os_kernel){is_gvisor, !is_gvisor && RELEASE(major, minor) >= FIRST_SAFE_RELEASE};
}
