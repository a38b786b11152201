#include "outside/process_list.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/number.h"
#include "base/text.h"
#include "os/lists.h"
#include "outside/target.h"
#include "profile/query/columns.h"

#define FIRST_WINDOW_US 200000
#define COMMAND_MAX_SIZE 1024
/* The older a process, the less likely it is to become a Python. */
#define RECHECK_SHARE 4
#define MAX_RECHECK_NS (30 * NS_PER_S)

static char *describe(const struct listed_process *process, const struct os_stat *stat,
                      int64_t now_ns)
{
    struct buffer words = {0};
    os_list_words(os_live_thread(process->pid), &words);
    struct span command = buffer_span(&words);
    command.size =
        command.size ? (size_t)number_min((int64_t)command.size - 1, COMMAND_MAX_SIZE) : 0;
    for (size_t i = 0; i < command.size; i++)
        words.storage[words.start + i] = command.data[i] ?: ' ';
    char *clean = text_clean(command);
    char *line = alloc_format("%8d %6.1f %8s %8s  %-5s  %s", process->pid, process->cpu_percent,
                              cell_bytes((double)stat->resident_bytes, false).text,
                              cell_duration(number_max(0, now_ns - stat->start_ns)).text,
                              process->has_agent ? "yes" : "", clean);
    free(clean);
    buffer_free(&words);
    return line;
}

static void consider(struct process_list *next, const struct process_list *last, pid_t pid)
{
    struct os_stat stat;
    int64_t recheck_ns = map_get(&last->others, pid);
    map_set(&next->others, pid, recheck_ns);
    if (recheck_ns > next->taken_ns || !os_stat(pid, 0, &stat))
        return;
    int64_t age_ns = next->taken_ns - stat.start_ns;
    /* Root may watch anyone's, as under sudo. */
    bool is_own = geteuid() == 0 || os_process_is_ours(pid);
    if (!is_own || !os_live_thread(pid) || !target_seems_python(pid)) {
        map_set(&next->others, pid,
                next->taken_ns + number_min(age_ns / RECHECK_SHARE, MAX_RECHECK_NS));
        return;
    }
    int64_t cpu_ns = stat.user_ns + stat.system_ns, before = map_get(&last->clocks, pid);
    map_set(&next->clocks, pid, cpu_ns + 1);
    int64_t used_ns = before ? cpu_ns + 1 - before : cpu_ns;
    int64_t window_ns = before ? next->taken_ns - last->taken_ns : age_ns;
    struct listed_process process = {
        .pid = pid,
        .cpu_percent = used_ns > 0 && window_ns > 0 ? 100 * (double)used_ns / (double)window_ns : 0,
        .has_agent = target_has_agent(pid),
    };
    process.line = describe(&process, &stat, next->taken_ns);
    ARRAY_PUSH(next->processes, process);
}

static int busiest_first(const void *left, const void *right)
{
    const struct listed_process *a = left, *b = right;
    return NUMBER_ORDER(b->cpu_percent, a->cpu_percent) ?: NUMBER_ORDER(a->pid, b->pid);
}

static void look(struct process_list *list)
{
    struct process_list next = {.taken_ns = clock_now()};
    struct pids pids = {0};
    os_list_processes(&pids);
    for (size_t i = 0; i < pids.count; i++)
        consider(&next, list, pids.items[i]);
    free(pids.items);
    if (next.processes.count)
        qsort(next.processes.items, next.processes.count, sizeof *next.processes.items,
              busiest_first);
    process_list_free(list);
    *list = next;
}

void process_list_refresh(struct process_list *list)
{
    bool is_first = !list->taken_ns;
    look(list);
    if (is_first && list->processes.count) {
        usleep(FIRST_WINDOW_US);
        look(list);
    }
}

void process_list_free(struct process_list *list)
{
    for (size_t i = 0; i < list->processes.count; i++)
        free(list->processes.items[i].line);
    free(list->processes.items);
    map_free(&list->clocks);
    map_free(&list->others);
}
