#include "sampler/thread/process_report.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/number.h"
#include "os/process.h"
#include "sampler/thread/gpu_status.h"
#include "sampler/thread/sampler.h"

#define SIGNAL_FREE_NS (100 * NS_PER_MS)
#define SIGNAL_FREE_SHARE 20
#define MAX_COMMAND_SIZE (64 << 10)
#define MAX_TITLE_SIZE 4096

static void notify(struct sampler *sampler, enum notice_kind kind, const char *text)
{
    link_send(&sampler->link, &(struct record){.type = RECORD_NOTICE,
                                               .notice = {OWN_PROCESS, kind, span_of(text)}});
}

static uint64_t measured(const struct sampler *sampler)
{
    if (sampler->process->refusal[0])
        return 0;
    return MEASURED_TIME | MEASURED_TASKS |
           (sampler->process->settings.cpu_only ? 0 : MEASURED_MEMORY | MEASURED_COPY) |
           (sampler->resident.is_measured ? MEASURED_RESIDENT : 0) |
           (sampler->interpreter->runtime.layout->free_threaded ? 0 : MEASURED_GIL);
}

void process_report_greeting(struct sampler *sampler, int64_t now_ns)
{
    struct utsname system = {0};
    uname(&system);
    struct record hello = {
        .type = RECORD_HELLO,
        .hello = {ROLE_AGENT, now_ns, clock_read(CLOCK_REALTIME), span_of(system.nodename)},
    };
    link_send(&sampler->link, &hello);

    char command[MAX_COMMAND_SIZE], executable[PATH_MAX];
    size_t command_size =
        os_command(OS_SELF, sampler->shared->control.tid, command, sizeof command);
    if (command_size && command[command_size - 1])
        command_size++;
    size_t executable_size = os_place_name(OS_THIS_THREAD, OS_EXECUTABLE, executable);
    struct record process = {
        .type = RECORD_PROCESS,
        .process =
            {
                .id = OWN_PROCESS,
                .key = sampler->key,
                .pid = sampler->process->pid,
                .ppid = sampler->parent,
                .start_ns = sampler->start_ns,
                .measured = measured(sampler),
                .command = {(uint8_t *)command, command_size},
                .python = span_of(sampler->interpreter->version),
                .executable = {(uint8_t *)executable, executable_size},
                .directory = span_of(sampler->process->settings.directory),
                .age_ns = sampler->process->age_ns,
            },
    };
    link_send(&sampler->link, &process);
    if (sampler->process->refusal[0])
        notify(sampler, NOTICE_ERROR, sampler->process->refusal);
    sampler->warnings_sent = 0;
}

static const char *const endings[] = {
    [ENDING_SECCOMP] =
        "a seccomp filter forbids calls that the agent needs, so this process and its "
        "forks are not profiled from here on",
    [ENDING_NO_SUCCESSOR] = "the program confined itself so that the agent can have no thread, so "
                            "this process is not profiled from here on",
    [ENDING_UNSEEN_CHANGE] = "the program gave up rights by calls that the agent cannot follow, so "
                             "this process is not profiled from here on",
};

void process_report_warnings(struct sampler *sampler)
{
    enum ending ending = sampler->shared->ending;
    const char *gpu_problem = gpu_status_problem(sampler->process);
    const char *gpu_memory_problem = gpu_status_memory_problem(sampler->process);
    const struct {
        bool holds;
        const char *text;
    } warnings[] = {
        {ending, endings[ending]},
        {sampler->process->hands_off,
         "a seccomp filter forbids calls that sampling needs, so memory and "
         "copies are no longer measured in this process"},
        {sampler->process->no_new_sampler && !ending,
         "a seccomp filter forbids calls that the agent needs, so children "
         "forked from here on are not profiled"},
        {sampler->process->kernel.is_gvisor,
         "under gVisor a signal could interrupt the program's calls, so none is used; waits on "
         "extensions' own locks count as I/O, and waits for a CPU as CPU time"},
        {sampler->process->active && !sampler->process->kernel.is_gvisor &&
             !sampler->process->kernel.timers_are_safe,
         "on a kernel this old a signal could interrupt the program's calls, so none is used"},
        {layout_check_has_failed(&sampler->layout),
         "this Python's state is not laid out as expected, so waits and tasks may be missing"},
        {sampler->process->greenlets.are_older,
         "greenlets are not counted, and stacks end where one starts: they were in use before the "
         "agent came; start the program with pytop"},
        {gpu_problem, gpu_problem},
        {gpu_memory_problem, gpu_memory_problem},
        {sampler->shared->gpu.lost_memory,
         "the agent fell behind, so it has missed some allocations or frees of GPU memory"},
        {sampler->gpu_memory.overflowed,
         "the agent's tables of GPU memory are full, so some of it is on no line"},
        {sampler->shared->threads.overflowed, "threads beyond the first 8192 are not profiled"},
        {sampler->stacks.overflowed,
         "the agent's tables are full, so some costs are charged to " MARKER_OMITTED},
        {sampler->stacks.shortened,
         "the collector was away or behind, so some stacks keep only their own line"},
        {sampler->resident.map.pages.overflowed,
         "the agent's page map is full, so some resident memory is on no line"},
        {sampler->codes.lost_line, MESSAGE_LOST_LINE},
    };
    for (size_t i = 0; i < COUNT_OF(warnings); i++)
        if (warnings[i].holds && !(sampler->warnings_sent >> i & 1)) {
            notify(sampler, NOTICE_WARNING, warnings[i].text);
            sampler->warnings_sent |= 1u << i;
        }
}

/* Threads block every signal for a moment to start a child, which is no mode to tell of. */
static bool is_signal_free(const struct sampler *sampler, int64_t program_ns)
{
    int64_t sampled_ns = sampler->watches.signal_free_ns;
    return !sampler->process->signalling ||
           (sampled_ns > SIGNAL_FREE_NS && sampled_ns > program_ns / SIGNAL_FREE_SHARE);
}

void process_report_status(struct sampler *sampler, int64_t now_ns, bool last)
{
    /* The collector reads the title itself, but may come too late for the last one. */
    char title[MAX_TITLE_SIZE + 1];
    size_t title_size =
        last ? os_command(OS_SELF, sampler->shared->control.tid, title, sizeof title) : 0;
    struct watches *watches = &sampler->watches;
    bool lowered = atomic_exchange(&sampler->shared->rate_lowered, false) || watches->stretched;
    int64_t agent_ns = sampler->shared->agent_threads_ns + clock_read(CLOCK_THREAD_CPUTIME_ID);
    int64_t program_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID) - sampler->start_cpu_ns - agent_ns;
    struct record record = {
        .type = RECORD_STATUS,
        .status =
            {
                .process = OWN_PROCESS,
                .time_ns = now_ns,
                .flags = (is_signal_free(sampler, program_ns) ? STATUS_SIGNAL_FREE : 0) |
                         (sampler->shared->jit_seen ? STATUS_JIT : 0) |
                         (lowered ? STATUS_RATE_LOWERED : 0),
                .rate_hz = watches->stretched ? NS_PER_S / watches->accounts.interval_ns
                                              : sampler->process->settings.rate_hz,
                .threads = watches->alive,
                .overhead_ns = sampler->shared->sampling_ns + agent_ns,
                .samples = sampler->samples,
                .dropped_samples = sampler->shared->dropped,
                .cpu_ns = number_max(program_ns, 1),
                .title = {(uint8_t *)title, title_size},
            },
    };
    gpu_status_describe(sampler, &record.status);
    resident_memory_describe(sampler, &record.status, last);
    link_send(&sampler->link, &record);
    process_report_warnings(sampler);
}

void process_report_exit(struct sampler *sampler, int64_t now_ns)
{
    link_send(&sampler->link, &(struct record){.type = RECORD_EXIT, .exit = {OWN_PROCESS, now_ns}});
}
