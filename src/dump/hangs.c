#include "dump/hangs.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "dump/threads.h"

#define WATCH_NS (250 * NS_PER_MS)
#define LOOK_PAUSE_US 2000
/* The kernel's count of a running thread's time moves at least every 10 ms. */
#define TICKS_NS (25 * NS_PER_MS)
/* With less, a thread may stand on one instruction only for lack of a CPU. */
#define LEAST_CPU_NS (30 * NS_PER_MS)
#define MAX_VALUE_BYTES 4096
#define MAX_ENTRY_FRAMES 16

/* A wait with a timeout ends by itself. */
static struct dump_thread *next_in_ring(const struct dump_thread *thread)
{
    return thread->call.has_timeout ? NULL : thread->link.owner;
}

/* The threads were read one after another. If none has run since, all they showed held at once. */
static bool is_real(const struct inspection *inspection, const struct dump_thread *first)
{
    const struct dump_thread *member = first;
    do {
        if (!threads_has_stood_still(inspection, member))
            return false;
    } while ((member = next_in_ring(member)) != first);
    return true;
}

void hangs_find_rings(struct inspection *inspection)
{
    struct dump_thread *threads = inspection->threads.items, *at;
    if (!threads)
        return;
    size_t count = inspection->threads.count;
    size_t *reached_from = alloc_zeroed(count + 1, sizeof *reached_from);
    for (size_t start = 0; start < count; start++) {
        for (at = &threads[start]; at && !reached_from[at - threads]; at = next_in_ring(at))
            reached_from[at - threads] = start + 1;
        if (!at || reached_from[at - threads] != start + 1 || !is_real(inspection, at))
            continue;
        for (inspection->rings++; !at->ring; at = next_in_ring(at))
            at->ring = inspection->rings;
    }
    for (size_t i = 0; inspection->rings && i < count; i++) {
        at = threads[i].ring ? NULL : threads[i].link.owner;
        for (size_t steps = 0; at && !at->ring && !at->blocked_by && steps < count; steps++)
            at = at->link.owner;
        threads[i].blocked_by = at ? at->ring ?: at->blocked_by : 0;
    }
    free(reached_from);
}

/* A jump that leads to itself is a Python loop, and the JIT hides the real instruction. */
static bool can_be_in_c(struct py_reader *reader, const struct dump_frame *leaf)
{
    uint8_t opcode;
    if (leaf->instruction < 0 ||
        !reader->read(reader, leaf->code->header.bytecode.address + (size_t)leaf->instruction * 2,
                      &opcode, 1))
        return false;
    const struct py_opcode *known = &reader->runtime->layout->opcodes[opcode];
    return known->role != OPCODE_UNKNOWN && known->role != OPCODE_LAST && !known->jump;
}

/* A loop of long calls is on one instruction at each look too, but its variables move on. */
static uint64_t hash_of_values(struct py_reader *reader, const struct dump_frame *leaf)
{
    struct py_extent values = py_frame_values(reader, leaf->address, leaf->code->address);
    uintptr_t start = leaf->address + reader->runtime->at.frame_locals;
    uint8_t bytes[MAX_VALUE_BYTES];
    size_t size = MIN(values.address + values.size - start, sizeof bytes);
    return reader->read(reader, start, bytes, size) ? hash_span((struct span){bytes, size}) : 0;
}

static bool is_where_it_was(struct inspection *inspection, struct dump_thread *thread)
{
    struct py_reader *reader = remote_begin(&inspection->remote);
    const struct dump_frame *leaf = thread->stack.items;
    struct py_frame frame = {.previous = py_current_frame(reader, thread->state_address)};
    for (int i = 0; !frame.code && i < MAX_ENTRY_FRAMES; i++)
        if (!py_frame_read(reader, frame.previous, &frame))
            return false;
    uint64_t values = hash_of_values(reader, leaf);
    thread->first_values = thread->first_values ?: values;
    return values == thread->first_values &&
           remote_holds_gil(&inspection->remote, thread->state_address) &&
           frame.address == leaf->address && frame.instruction == leaf->instruction;
}

/* True while there is more to learn. */
static bool look(struct inspection *inspection, int64_t watched_ns)
{
    bool goes_on = false;
    for (size_t i = 0; i < inspection->threads.count; i++) {
        struct dump_thread *thread = &inspection->threads.items[i];
        if (!watched_ns)
            thread->is_stuck_in_c = thread->holds_gil && thread->stack.count && !thread->moved &&
                                    can_be_in_c(inspection_reader(inspection), thread->stack.items);
        thread->is_stuck_in_c = thread->is_stuck_in_c && is_where_it_was(inspection, thread);
        goes_on |=
            thread->is_stuck_in_c || (thread->state == THREAD_RUNNING && watched_ns < TICKS_NS &&
                                      !inspection->request->only_hangs);
    }
    return goes_on;
}

static void conclude(struct inspection *inspection, int64_t watched_ns)
{
    bool is_stopped = os_process_is_stopped(inspection->subject.pid);
    for (size_t i = 0; i < inspection->threads.count; i++) {
        struct dump_thread *thread = &inspection->threads.items[i];
        struct os_schedule now;
        if (thread->state != THREAD_RUNNING && !thread->is_stuck_in_c)
            continue;
        os_thread_schedule(inspection->subject.pid, thread->tid, -1, &now);
        int64_t used_ns = now.cpu_ns - thread->schedule.cpu_ns;
        thread->is_stuck_in_c &= !is_stopped && (thread->state != THREAD_RUNNING ||
                                                 used_ns >= LEAST_CPU_NS || !now.slices);
        if (thread->state == THREAD_RUNNING && now.slices && !used_ns && watched_ns >= TICKS_NS)
            thread->state = THREAD_RUNNABLE;
    }
}

void hangs_watch(struct inspection *const *inspections, size_t count)
{
    int64_t start_ns = clock_now(), watched_ns = 0;
    for (;; watched_ns = clock_now() - start_ns) {
        bool goes_on = false;
        for (size_t i = 0; i < count; i++)
            goes_on |= look(inspections[i], watched_ns);
        if (!goes_on || watched_ns >= WATCH_NS)
            break;
        usleep(LOOK_PAUSE_US);
    }
    for (size_t i = 0; i < count; i++)
        conclude(inspections[i], watched_ns);
}
