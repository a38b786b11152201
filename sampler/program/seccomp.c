#include "sampler/program/seccomp.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "os/plain_io.h"
#include "sampler/program/gpu/tracing.h"
#include "sampler/program/sampler_thread.h"
#include "sampler/program/stack/own_reader.h"
#include "sampler/shared/real.h"
#include "sampler/shared/timer.h"

#ifdef __x86_64__
#define THIS_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define THIS_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

#define MAX_STEPS 20000
#define MAX_FORKS 32

/* An error is as good as a kill for these: the agent cannot work around it. */
static const int program_thread_calls[] = {
    SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigaction, SYS_clock_gettime,
    SYS_getpid,         SYS_gettid,       SYS_futex,        SYS_sched_yield,
    SYS_timer_settime,  SYS_timer_delete, SYS_sigaltstack,
};

static const int sampler_calls[] = {
    SYS_clone,         SYS_clone3,      SYS_mmap,
    SYS_mprotect,      SYS_madvise,     SYS_set_robust_list,
    SYS_rseq,          SYS_close_range, SYS_prctl,
    SYS_socket,        SYS_connect,     SYS_sendto,
    SYS_recvfrom,      SYS_ppoll,       SYS_openat,
    SYS_read,          SYS_pread64,     SYS_close,
    SYS_getdents64,    SYS_readlinkat,  SYS_getcwd,
    SYS_newfstatat,    SYS_uname,       SYS_getppid,
    SYS_tgkill,        SYS_exit,        SYS_futex,
    SYS_clock_gettime, SYS_getsockopt,  SYS_timer_create,
};

/* What it takes to follow a change of rights. */
static const int handover_calls[] = {
    SYS_bind,      SYS_getsockname, SYS_sendmsg,   SYS_recvmsg, SYS_fcntl, SYS_fstat,
    SYS_prlimit64, SYS_getresuid,   SYS_getresgid, SYS_capget,  SYS_prctl,
};

/* What any process needs to look at a child before an exec, and to read the next filter. */
static const int exec_calls[] = {
    SYS_rt_sigprocmask, SYS_newfstatat, SYS_openat, SYS_pread64, SYS_close, SYS_mmap, SYS_munmap,
#ifdef SYS_access
    SYS_access,
#else
    SYS_faccessat,
#endif
};

static const int vm_read_call[] = {SYS_process_vm_readv};
static const int unshare_call[] = {SYS_unshare};
/* glibc aborts the process if a new thread's fails. */
static const int rseq_call[] = {SYS_rseq};

/* In order of severity. */
enum outcome {
    ALLOWED,
    FAILS,
    FATAL,
};

struct filter {
    struct py_reader *reader;
    struct sock_fprog program;
    uint32_t call;
    int steps;
};

static enum outcome outcome_of(uint32_t action)
{
    action &= SECCOMP_RET_ACTION_FULL;
    if (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG)
        return ALLOWED;
    return action == SECCOMP_RET_ERRNO ? FAILS : FATAL;
}

static bool jump_taken(struct sock_filter step, uint32_t value)
{
    int test = BPF_OP(step.code);
    return test == BPF_JEQ   ? value == step.k
           : test == BPF_JGT ? value > step.k
           : test == BPF_JGE ? value >= step.k
                             : (value & step.k) != 0;
}

/* The worst that the filter can do to the call. Its arguments are unknown, so a test of one is
 * followed both ways. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_FORKS. */
static enum outcome run(struct filter *filter, size_t at, int forks)
{
    uint32_t value = 0;
    bool known = false;
    enum outcome worst = ALLOWED;
    for (struct sock_filter step; at < filter->program.len && filter->steps++ < MAX_STEPS; at++) {
        if (!filter->reader->read(filter->reader, (uintptr_t)(filter->program.filter + at), &step,
                                  sizeof step))
            break;
        if (step.code == (BPF_RET | BPF_K))
            return outcome_of(step.k) > worst ? outcome_of(step.k) : worst;
        if (BPF_CLASS(step.code) == BPF_RET)
            break;
        if (step.code == (BPF_JMP | BPF_JA)) {
            at += step.k;
        } else if (BPF_CLASS(step.code) == BPF_JMP && known && BPF_SRC(step.code) == BPF_K) {
            at += jump_taken(step, value) ? step.jt : step.jf;
        } else if (BPF_CLASS(step.code) == BPF_JMP) {
            enum outcome taken = forks ? run(filter, at + 1 + step.jt, forks - 1) : FATAL;
            worst = taken > worst ? taken : worst;
            at += step.jf;
        } else {
            bool is_call = step.k == offsetof(struct seccomp_data, nr);
            known = step.code == (BPF_LD | BPF_W | BPF_ABS) &&
                    (is_call || step.k == offsetof(struct seccomp_data, arch));
            value = is_call ? filter->call : THIS_ARCHITECTURE;
        }
    }
    return FATAL;
}

static enum outcome worst_of(struct filter *filter, const int *calls, size_t count)
{
    enum outcome worst = ALLOWED;
    for (size_t i = 0; i < count; i++) {
        filter->call = calls[i];
        filter->steps = 0;
        enum outcome outcome = run(filter, 0, MAX_FORKS);
        worst = outcome > worst ? outcome : worst;
    }
    return worst;
}

#define WORST_OF(filter, calls) worst_of(filter, calls, COUNT_OF(calls))

/* Returns whether the calling thread can no longer work for the agent. */
static bool rule_out(struct process *process, struct filter *filter, bool covers_agent)
{
    bool hands_off = WORST_OF(filter, program_thread_calls) != ALLOWED;
    if (WORST_OF(filter, vm_read_call) != ALLOWED)
        process->avoid_vm_read = true;
    if (WORST_OF(filter, unshare_call) == FATAL)
        process->avoid_unshare = true;
    if (WORST_OF(filter, sampler_calls) == FATAL || WORST_OF(filter, rseq_call) != ALLOWED ||
        (hands_off && covers_agent))
        process->no_new_sampler = true;
    if (WORST_OF(filter, handover_calls) == FATAL)
        process->no_handover = true;
    return hands_off;
}

static enum rights_change retreat(struct agent *agent, struct filter *filter, bool all_threads)
{
    bool covers_agent = all_threads || rights_follow_caller(agent);
    bool hands_off = rule_out(&agent->process, filter, covers_agent);
    if (covers_agent && agent->process.no_new_sampler) {
        tracing_finish(agent);
        sampler_thread_pause(agent);
        process_deactivate(&agent->process);
    } else if (hands_off) {
        /* The filter is one thread's, and the sampler goes on outside it like the others. */
        control_request(&agent->process.shared->control, REQUEST_FLUSH);
        agent->process.watching_memory = false;
        timer_allow(&agent->process, false);
    }
    agent->process.hands_off |= hands_off;
    return all_threads ? CHANGE_NOTHING : CHANGE_OWN_THREAD;
}

enum rights_change seccomp_prepare(struct agent *agent, bool strict, uintptr_t program,
                                   bool all_threads)
{
    bool is_profiled = process_is_profiled(&agent->process) || rights_follow_caller(agent);
    /* Between runs, a thread that ends or changes its mask still works for the agent. */
    bool is_idle = agent->suspended || (agent->process.shared && !agent->process.active);
    if (!is_profiled && agent->inherited.cannot_inspect && (!is_idle || agent->process.hands_off))
        return CHANGE_NOTHING;
    resolved();
    struct aside aside = local_step_aside();
    struct own_reader own;
    own_reader_begin(&own, &agent->process, 0);
    /* Strict mode is as an empty filter, which allows nothing. Libraries probe with a null one. */
    struct filter filter = {.reader = &own.reader};
    enum rights_change change = CHANGE_NOTHING;
    if (strict || own.reader.read(&own.reader, program, &filter.program, sizeof filter.program)) {
        agent->inherited.filtered = true;
        agent->inherited.may_hold_locks = false;
        agent->inherited.cannot_inspect |= WORST_OF(&filter, exec_calls) != ALLOWED;
        if (is_profiled)
            change = retreat(agent, &filter, all_threads);
        else if (is_idle)
            agent->process.hands_off |= rule_out(&agent->process, &filter, true);
    }
    local_step_back(aside);
    return change;
}

/* Arguments that every call refuses, so that it does nothing. */
static void try_calls(const int *calls, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (calls[i] != SYS_rt_sigreturn && calls[i] != SYS_exit)
            real.syscall(calls[i], calls[i] == SYS_socket ? AF_UNIX : -1L, -1L, -1L, -1L, -1L, -1L);
}

/* Calls that the agent can do without. */
enum optional {
    WITH_VM_READ = 1 << 0,
    WITH_HANDOVER = 1 << 1,
    WITH_UNSHARE = 1 << 2,
};

/* The child signals nobody when it ends and leaves no core, so the program cannot know of it. */
static bool child_survives(unsigned optional)
{
    long child = real.syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (child == 0) {
        real.syscall(SYS_prctl, PR_SET_DUMPABLE, 0L, 0L, 0L, 0L);
        try_calls(program_thread_calls, COUNT_OF(program_thread_calls));
        try_calls(sampler_calls, COUNT_OF(sampler_calls));
        try_calls(vm_read_call, (optional & WITH_VM_READ) != 0);
        try_calls(unshare_call, (optional & WITH_UNSHARE) != 0);
        try_calls(handover_calls, optional & WITH_HANDOVER ? COUNT_OF(handover_calls) : 0);
        real.syscall(SYS_exit_group, 0L);
    }
    int status = 0;
    while (child > 0 && waitpid((pid_t)child, &status, __WALL) < 0 && errno == EINTR) {
    }
    return status == 0;
}

bool seccomp_inherited_is_safe(struct process *process)
{
    if (!os_confinement().may_have_filter ||
        child_survives(WITH_VM_READ | WITH_HANDOVER | WITH_UNSHARE))
        return true;
    if (!child_survives(0))
        return false;
    process->avoid_vm_read |= !child_survives(WITH_VM_READ);
    process->avoid_unshare |= !child_survives(WITH_UNSHARE);
    process->no_handover |= !child_survives(WITH_HANDOVER);
    return true;
}
