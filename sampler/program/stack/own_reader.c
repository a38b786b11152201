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
#define MAX_CHUNK_SIZE ((uintptr_t)1 << 24)

/* The kernel fetches the set before it rejects the operation: a test of one page that costs a tenth
 * of process_vm_readv, and that no sandbox forbids. */
static bool is_readable(struct own_reader *own, uintptr_t page)
{
    if (!page)
        return false;
    for (size_t i = 0; i < COUNT_OF(own->probed) && i < own->probe_count; i++)
        if (own->probed[i] == page)
            return true;
    if (real.syscall(SYS_rt_sigprocmask, -1, page, NULL, KERNEL_SIGSET_SIZE) == 0 ||
        errno != EINVAL)
        return false;
    own->probed[own->probe_count++ % COUNT_OF(own->probed)] = page;
    return true;
}

static bool is_surely_mapped(const struct own_reader *own, uintptr_t address, size_t size)
{
    struct range state = own->process->interpreter.state;
    return (own->trusting && own->reader.reach == REACH_FRAMES && !own->wary_reads &&
            address >= PAGE) ||
           py_is_in_place(&own->reader, address, size) ||
           py_extent_covers((struct py_extent){state.start, state.end - state.start}, address,
                            size);
}

static bool read_own(struct py_reader *reader, uintptr_t address, void *out, size_t size)
{
    struct own_reader *own = (struct own_reader *)reader;
    if (!is_surely_mapped(own, address, size)) {
        bool races = reader->reach != REACH_FRAMES && !own->holds_gil;
        bool wary = (own->wary_reads || races) && !own->process->avoid_vm_read;
        own->wary_reads -= wary && own->wary_reads;
        /* Another thread could unmap what a stray pointer leads to between a probe and the read. */
        if (wary && local.thread && own->process->shared->threads.used > 1) {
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
    /* Copied, since the compiler would clear it with an instruction that is slow to start. */
    static volatile const struct py_reader empty = {.read = read_own};
    own->reader = empty;
    own->reader.runtime = &process->interpreter.runtime;
    own->process = process;
    own->probe_count = 0;
    own->wary_reads = interrupted_sp ? WARY_READS : 0;
    own->trusting = own->holds_gil = false;
    uintptr_t here = interrupted_sp ? interrupted_sp : (uintptr_t)__builtin_frame_address(0);
    if (local.thread && range_holds(local.thread->stack, here))
        own->reader.c_stack = (struct py_extent){here, local.thread->stack.end - here};
}

void own_reader_trust(struct own_reader *own, uintptr_t thread_state)
{
    const struct py_offsets *at = &own->reader.runtime->at;
    /* Of the fields in use, one of these two comes last in every version. */
    int32_t last = at->thread_chunk > at->thread_handle ? at->thread_chunk : at->thread_handle;
    own->reader.thread_state = (struct py_extent){thread_state, last + sizeof(uintptr_t)};
    if (at->thread_chunk == PY_ABSENT)
        return;
    /* The interpreter links a chunk only once it is mapped, and unlinks it before it is freed. */
    uintptr_t chunk = *(const uintptr_t *)(thread_state + at->thread_chunk);
    size_t size = chunk ? *(const size_t *)(chunk + at->chunk_size) : 0;
    own->reader.data_stack = (struct py_extent){chunk, size <= MAX_CHUNK_SIZE ? size : 0};
}
