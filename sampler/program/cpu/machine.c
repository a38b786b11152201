#include "sampler/program/cpu/machine.h"

#if defined(__x86_64__)

#define RESUME_FLAG (1 << 16)
#define REPEAT_PREFIX 0xf3

void machine_registers(const ucontext_t *context, uint64_t registers[REGISTER_COUNT])
{
    const greg_t *saved = context->uc_mcontext.gregs;
    registers[REGISTER_PC] = saved[REG_RIP];
    registers[REGISTER_SP] = saved[REG_RSP];
    registers[REGISTER_FRAME] = saved[REG_RBP];
    registers[REGISTER_EXTRA] = saved[REG_RBX];
}

enum tick_mode machine_tick_mode(const ucontext_t *context, struct py_reader *reader)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    /* The syscall instruction leaves its return address in rcx. */
    if (saved[REG_RCX] == saved[REG_RIP] || saved[REG_RCX] == saved[REG_RIP] + 2)
        return IN_SYSTEM_CALL;
    if (!(saved[REG_EFL] & RESUME_FLAG))
        return IN_USER_CODE;
    /* A fault sets that flag, but so can an interrupt in the middle of a string instruction. */
    return (py_int(reader, saved[REG_RIP], 0) & 0xff) == REPEAT_PREFIX ? UNCLEAR : IN_PAGE_FAULT;
}

#elif defined(__aarch64__)

#define SUPERVISOR_CALL 0xd4000001

void machine_registers(const ucontext_t *context, uint64_t registers[REGISTER_COUNT])
{
    registers[REGISTER_PC] = context->uc_mcontext.pc;
    registers[REGISTER_SP] = context->uc_mcontext.sp;
    registers[REGISTER_FRAME] = context->uc_mcontext.regs[29];
    registers[REGISTER_EXTRA] = context->uc_mcontext.regs[30];
}

static bool accesses_memory(uint32_t instruction)
{
    bool load_or_store = (instruction & 0x0a000000) == 0x08000000;
    bool scalable_vector_access = (instruction & 0x9e000000) == 0x84000000;
    bool zeroes_cache_line = (instruction & 0xffffffe0) == 0xd50b7420;
    return load_or_store || scalable_vector_access || zeroes_cache_line;
}

enum tick_mode machine_tick_mode(const ucontext_t *context, struct py_reader *reader)
{
    uint32_t previous = py_int(reader, context->uc_mcontext.pc - sizeof previous, 0);
    if (previous == SUPERVISOR_CALL)
        return IN_SYSTEM_CALL;
    return accesses_memory(py_int(reader, context->uc_mcontext.pc, 0)) ? MAY_HAVE_FAULTED
                                                                       : IN_USER_CODE;
}

#else
#error "pytop runs on x86-64 and aarch64"
#endif
