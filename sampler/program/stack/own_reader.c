#include "sampler/program/stack/own_reader.h"

#include <errno.h>
#include <sys/syscall.h>

#include "sampler/program/core/local.h"
#include "sampler/shared/kernel_read.h"
#include "sampler/shared/real.h"
#include "sampler/shared/shared.h"

#define PAGE ((uintptr_t)4096)
#define KERNEL_SIGSET_SIZE 8
#define WARY_READS 24
/* As that of reading so many frames. The program also runs slower just after a system call. */
#define PROBE_COST 32
#define KERNEL_READ_COST 96
#define MAX_CHUNK_SIZE ((uintptr_t)1 << 24)

static bool covers(struct range range, uintptr_t address, size_t size)
{
    return range_holds(range, address) && size <= range.end - address;
}

/* The kernel fetches the set before it rejects the operation: a test of one page that costs a tenth
 * of process_vm_readv, and that no sandbox forbids. */
static bool is_readable(struct own_reader *own, uintptr_t page)
{
    if (!page)
        return false;
    for (size_t i = 0; i < COUNT_OF(own->probed); i++)
        if (own->probed[i] == page)
            return true;
    own->object_cost += own->reader.reach == REACH_OBJECTS ? PROBE_COST : 0;
    if (real.syscall(SYS_rt_sigprocmask, -1, page, NULL, KERNEL_SIGSET_SIZE) == 0 ||
        errno != EINVAL)
        return false;
    own->probed[own->next_probed++ % COUNT_OF(own->probed)] = page;
    return true;
}

static bool is_surely_mapped(const struct own_reader *own, uintptr_t address, size_t size)
{
    return (own->trusting && own->reader.reach == REACH_FRAMES && !own->wary_reads &&
            address >= PAGE) ||
           covers(own->data_stack, address, size) || covers(own->thread_state, address, size) ||
           covers(own->c_stack, address, size) ||
           covers(own->process->interpreter.state, address, size);
}

static bool read_own(struct py_reader *reader, uintptr_t address, void *out, size_t size)
{
    struct own_reader *own = (struct own_reader *)reader;
    own->object_cost += reader->reach == REACH_OBJECTS;
    if (!is_surely_mapped(own, address, size)) {
        bool races = reader->reach != REACH_FRAMES && !own->holds_gil;
        bool wary = (own->wary_reads || races) && !own->process->avoid_vm_read;
        own->wary_reads -= wary && own->wary_reads;
        /* Another thread could unmap what a stray pointer leads to between a probe and the read. */
        if (wary && local.thread && own->process->shared->threads.used > 1) {
            own->object_cost += races ? KERNEL_READ_COST : 0;
            errno = EFAULT;
            bool done = memory_read_by_kernel(local.thread->tid, address, out, size);
            if (done || errno == EFAULT)
                return done;
            own->process->avoid_vm_read = true;
        }
        if (address + size < address)
            return false;
        for (uintptr_t page = address & -PAGE; page < address + size; page += PAGE)
            if (!is_readable(own, page))
                return false;
    }
    if (size == sizeof(uintptr_t))
        memcpy(out, (const void *)address, sizeof(uintptr_t));
    else
        real.memmove(out, (const void *)address, size);
    return true;
}

void own_reader_begin(struct own_reader *own, struct process *process, uintptr_t interrupted_sp)
{
    *own =
        (struct own_reader){.reader = {.runtime = &process->interpreter.runtime, .read = read_own},
                            .process = process,
                            .wary_reads = interrupted_sp ? WARY_READS : 0};
    uintptr_t here = interrupted_sp ? interrupted_sp : (uintptr_t)__builtin_frame_address(0);
    if (local.thread && range_holds(local.thread->stack, here))
        own->c_stack = (struct range){here, local.thread->stack.end};
}

void own_reader_trust(struct own_reader *own, uintptr_t thread_state)
{
    const struct py_offsets *at = &own->reader.runtime->at;
    /* Of the fields in use, one of these two comes last in every version. */
    int32_t last = at->thread_chunk > at->thread_handle ? at->thread_chunk : at->thread_handle;
    own->thread_state = (struct range){thread_state, thread_state + last + sizeof(uintptr_t)};
    uintptr_t chunk = py_word(&own->reader, thread_state, at->thread_chunk);
    if (!chunk)
        return;
    /* The interpreter links a chunk only once it is mapped, and unlinks it before it is freed. */
    own->data_stack = (struct range){chunk, chunk + at->chunk_size + sizeof(size_t)};
    size_t size = py_word(&own->reader, chunk, at->chunk_size);
    own->data_stack.end = chunk + (size <= MAX_CHUNK_SIZE ? size : 0);
}
