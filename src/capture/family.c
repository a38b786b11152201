#include "capture/family.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    NON_MEMBER = -1,
    MEMBER = 1,
};

struct new_process {
    pid_t pid, parent;
};

void family_open(struct family *family, pid_t root)
{
    *family = (struct family){0};
    ARRAY_PUSH(family->members, (struct relative){.pid = root});
    map_set(&family->known, root, MEMBER);
}

void family_close(struct family *family)
{
    free(family->members.items);
    map_free(&family->known);
}

static void mark_ended(struct family *family, const struct map *present)
{
    size_t before = family->members.count;
    family->members.count = 0;
    for (size_t i = 0; i < before; i++) {
        struct relative relative = family->members.items[i];
        if (relative.ended && !relative.tracee)
            continue;
        /* A tracee finds out for itself. A zombie is still listed. */
        relative.ended |=
            !map_get(present, relative.pid) || (!relative.tracee && !os_live_thread(relative.pid));
        family->members.items[family->members.count++] = relative;
    }
}

/* Pids wrap around, so a child can be listed before its parent. */
static void admit(struct family *family, struct map *present, const struct new_process *added,
                  size_t count)
{
    for (bool grew = true; grew;) {
        grew = false;
        for (const struct new_process *one = added; one < added + count; one++) {
            bool descends = map_get(present, one->parent) == MEMBER ||
                            map_get(&family->known, one->parent) == MEMBER;
            if (!descends || map_get(present, one->pid) == MEMBER)
                continue;
            map_set(present, one->pid, MEMBER);
            ARRAY_PUSH(family->members, (struct relative){.pid = one->pid});
            grew = true;
        }
    }
}

void family_scan(struct family *family)
{
    struct pids pids = {0};
    struct map present = {0};
    ARRAY(struct new_process) added = {0};
    os_list_processes(&pids);
    for (size_t i = 0; i < pids.count; i++) {
        pid_t pid = pids.items[i];
        int64_t verdict = map_get(&family->known, pid);
        struct os_stat stat;
        if (!verdict && pid != getpid() && os_stat(pid, pid, &stat))
            ARRAY_PUSH(added, (struct new_process){pid, stat.parent});
        map_set(&present, pid, verdict ?: NON_MEMBER);
    }
    mark_ended(family, &present);
    if (added.count)
        admit(family, &present, added.items, added.count);
    map_free(&family->known);
    family->known = present;
    free(added.items);
    free(pids.items);
}
