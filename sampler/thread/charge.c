#include "sampler/thread/charge.h"

#include "python/callee.h"
#include "sampler/thread/definitions.h"
#include "sampler/thread/hosts.h"
#include "sampler/thread/sampler.h"
#include "sampler/thread/thread_report.h"
#include "wire/delta.h"

#define ANY_MODULE UINT64_MAX

static bool calls_native(struct sampler *sampler, struct cpu_sample sample)
{
    const struct raw_frame *leaf = sample.frames;
    while (leaf->code <= CODE_LABEL)
        leaf++;
    struct py_call_site *site = codes_call_site(sampler, *leaf);
    return py_call_is_native(page_reader_begin_sparse(&sampler->peer.cache), site, sample.values,
                             sample.event->values);
}

/* All but the case that takes unwinding: the interpreter's code, called by an extension's. */
static bool is_native(struct sampler *sampler, struct cpu_sample sample)
{
    const struct cpu_event *event = sample.event;
    uintptr_t pc = event->registers[REGISTER_PC];
    if (!event->depth)
        return true;
    if (range_holds(sampler->interpreter->eval, pc))
        return false;
    const struct module *module = modules_find(&sampler->modules, pc);
    if (module ? module->role == MODULE_FOREIGN : pc && !sampler->shared->jit_seen)
        return true;
    /* With registers, a released GIL may only be the interpreter handing it over. */
    return (!pc && !event->holds_gil) || calls_native(sampler, sample);
}

static bool send_for_unwinding(struct sampler *sampler, struct cpu_sample sample,
                               struct delta_entry *entry)
{
    const struct cpu_event *event = sample.event;
    if (!event->memory || !link_is_keeping_up(&sampler->link) || !sampler->modules.all_sent ||
        !define_stack(sampler, entry->stack))
        return false;
    uint8_t bytes[DELTA_ENTRY_MAX_SIZE];
    entry->thread = thread_report_id(&sampler->watches, entry->thread);
    struct record record = {
        .type = RECORD_NATIVE_SAMPLE,
        .native_sample =
            {
                .process = OWN_PROCESS,
                .time_ns = event->time_ns,
                .eval_start = sampler->interpreter->eval.start,
                .eval_end = sampler->interpreter->eval.end,
                .entry = {bytes, delta_write(bytes, entry) - bytes},
                .registers = {(const uint8_t *)event->registers, sizeof event->registers},
                .memory = {(const uint8_t *)sample.memory, event->memory},
            },
    };
    return link_send(&sampler->link, &record);
}

/* The foreign libraries that the thread is in, or may have been called from. */
static uint64_t modules_in_use(struct sampler *sampler, struct cpu_sample sample)
{
    const struct cpu_event *event = sample.event;
    uintptr_t pc = event->registers[REGISTER_PC];
    if (!pc)
        return event->depth && !event->holds_gil ? ANY_MODULE : 0;
    if (range_holds(sampler->interpreter->eval, pc))
        return 0;
    modules_refresh(sampler, event->time_ns);
    return modules_mask(&sampler->modules, &pc, 1) |
           modules_mask(&sampler->modules, sample.memory, event->memory / sizeof pc);
}

uint32_t charge_cpu(struct sampler *sampler, struct cpu_sample sample)
{
    const struct cpu_event *event = sample.event;
    struct accounts *accounts = &sampler->watches.accounts;
    struct watch *watch = watch_of(sampler, (int)event->thread);
    sampler->watches.due_ns[event->thread] = 0;

    uint64_t modules = modules_in_use(sampler, sample);
    bool native = is_native(sampler, sample);
    struct resolved_stack found = stacks_resolve(sampler, sample.frames, event->depth);
    uint32_t stack = found.id ?: hosts_find(sampler, watch, modules);
    stack = stack ?: watch_frameless_stack(sampler, watch);
    watch->pool_modules |= found.id ? 0 : modules;
    hosts_set(&sampler->watches, watch, stack, found.id && native ? modules : 0, event->clock_ns);
    resident_memory_see_sample(sampler, stack, event);
    loop_block_see(sampler, watch,
                   (struct loop_sample){stack, event->loop_turns, event->coroutine, event->time_ns,
                                        found.in_callback});
    sampler->samples++;

    struct cpu_place place = {
        .stack = event->collecting ? stacks_marked(sampler, stack, MARKER_GC) : stack,
        .system_share = event->system_share * ACCOUNT_SHARE_ALL / SYSTEM_SHARE_ALL,
        .native = native,
        .holds_gil = event->holds_gil,
        .collecting = event->collecting,
        .waits_for_gpu = event->waits_for_gpu,
    };
    int64_t ns = account_sample(
        accounts, &watch->account,
        (struct account_sample){sample.source, place, event->clock_ns, event->weight_ns});
    struct delta_entry entry = {place.stack, watch->id, .values[METRIC_SAMPLES] = 1};
    account_split(accounts, place, ns, entry.values);
    /* With no foreign address on its C stack, a sample of Python time has nothing to unwind for. */
    bool worth_unwinding = !event->collecting && (native || modules || event->system_share);
    if (worth_unwinding && send_for_unwinding(sampler, sample, &entry))
        return stack;
    int64_t *totals = totals_at(sampler, entry.stack, watch->id);
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        totals[metric] += entry.values[metric];
    return stack;
}
