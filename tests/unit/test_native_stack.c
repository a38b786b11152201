/* The test's own process plays the program: its executable is the interpreter, and libc, which
 * calls back through qsort, is an extension. */
#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>
#include <unistd.h>

#include "os/file.h"
#include "symbols/native_stack.h"

#define COPY_SIZE 16384
#define REAL_FRAME __attribute__((noinline, used))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static struct {
    struct module_map map;
    struct unwinder *unwinder;
    uint64_t registers[REGISTER_COUNT];
    uint8_t copy[COPY_SIZE];
    struct record_native_sample sample;
    struct native_stack stack;
    struct native_frame frames[NATIVE_STACK_MAX_DEPTH];
    size_t count;
} test;

static void map_modules(enum module_role libc_role, uint64_t libc_inode_error)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[4096];
    while (fgets(line, sizeof line, maps)) {
        struct record_module module = {0};
        char *rest = line;
        line[strcspn(line, "\n")] = '\0';
        module.start = strtoull(rest, &rest, 16);
        module.end = strtoull(rest + 1, &rest, 16);
        bool executable = rest[3] == 'x', is_libc = strstr(line, "/libc.so");
        module.file_offset = strtoull(rest + 5, &rest, 16);
        module.inode =
            strtoull(strchr(rest + 1, ' '), &rest, 10) + (is_libc ? libc_inode_error : 0);
        module.path = span_of(rest + strspn(rest, " "));
        module.role = is_libc                      ? libc_role
                      : strstr(line, "unit-tests") ? MODULE_INTERPRETER
                                                   : MODULE_AGENT;
        if (executable)
            module_map_add(&test.map, &module);
    }
    (void)fclose(maps);
}

static void set_up(void)
{
    test.map = (struct module_map){.images = images_new(), .root = OS_OWN_ROOT};
    test.unwinder = unwinder_new(test.map.images);
    map_modules(MODULE_FOREIGN, 0);
}

static void tear_down(void)
{
    unwinder_free(test.unwinder);
    module_map_free(&test.map);
    images_free(test.map.images);
}

TestSuite(native_stack, .init = set_up, .fini = tear_down);

static REAL_FRAME void take_sample(void)
{
    ucontext_t context;
    getcontext(&context);
    const mcontext_t *machine = &context.uc_mcontext;
#if defined(__x86_64__)
    uint64_t registers[] = {machine->gregs[REG_RIP], machine->gregs[REG_RSP],
                            machine->gregs[REG_RBP], machine->gregs[REG_RBX]};
#else
    uint64_t registers[] = {machine->regs[30], machine->sp, machine->regs[29], machine->regs[30]};
#endif
    memcpy(test.registers, registers, sizeof registers);
    /* In pages, since the stack may end sooner; and past the sanitizer's interceptors. */
    struct iovec to = {test.copy, COPY_SIZE}, from[COPY_SIZE / 256];
    for (size_t i = 0; i < COUNT_OF(from); i++)
        from[i] = (struct iovec){(void *)(registers[REGISTER_SP] + 256 * i), 256};
    long size = syscall(SYS_process_vm_readv, getpid(), &to, 1, from, COUNT_OF(from), 0);
    cr_assert_gt(size, 0);
    test.sample.registers = (struct span){(uint8_t *)test.registers, sizeof test.registers};
    test.sample.memory = (struct span){test.copy, size};
}

static REAL_FRAME void recurse(int depth)
{
    if (depth)
        recurse(depth - 1);
    else
        take_sample();
    NO_TAIL_CALL();
}

static REAL_FRAME int compare_and_sample(const void *a, const void *b)
{
    take_sample();
    return a != b;
}

static REAL_FRAME void through_libc(void)
{
    int pair[2] = {0};
    qsort(pair, 2, sizeof *pair, compare_and_sample);
    NO_TAIL_CALL();
}

static REAL_FRAME void deep(void)
{
    recurse(20);
    NO_TAIL_CALL();
}

static REAL_FRAME void note_caller_as_eval(void (*work)(void))
{
    test.sample.eval_start = (uint64_t)__builtin_return_address(0) - 1;
    test.sample.eval_end = test.sample.eval_start + 1;
    work();
    NO_TAIL_CALL();
}

static REAL_FRAME int evaluate_in_callback(const void *a, const void *b)
{
    note_caller_as_eval(deep);
    return a != b;
}

static void unwind(void)
{
    native_stack_unwind(&test.stack, test.unwinder, &test.map, &test.sample);
    test.count = native_stack_name(&test.stack, test.frames);
}

static void expect_functions(const char *const *names, size_t count)
{
    cr_assert_eq(test.count, count);
    for (size_t i = 0; i < count; i++)
        cr_expect_str_eq(test.frames[i].function, names[i]);
}

Test(native_stack, recursion_is_one_frame_and_eval_is_the_end)
{
    note_caller_as_eval(deep);
    unwind();
    cr_expect_not(test.stack.foreign);
    cr_expect_eq(test.stack.count, 24);
    expect_functions((const char *[]){"note_caller_as_eval", "deep", "recurse", "take_sample"}, 4);
}

Test(native_stack, a_foreign_frame_below_eval_makes_it_native)
{
    note_caller_as_eval(through_libc);
    unwind();
    cr_assert(test.stack.foreign);
    cr_expect(strstr(test.frames[0].file, "/libc.so"));
    cr_expect(strstr(test.frames[0].function, "qsort"));
    cr_expect_str_eq(test.frames[test.count - 2].function, "compare_and_sample");
}

Test(native_stack, a_foreign_frame_above_eval_does_not)
{
    int pair[2] = {0};
    qsort(pair, 2, sizeof *pair, evaluate_in_callback);
    unwind();
    cr_expect_not(test.stack.foreign);
    cr_expect_eq(test.count, 4);
}

Test(native_stack, the_runtime_is_not_foreign_and_the_agent_is_not_shown)
{
    note_caller_as_eval(through_libc);
    map_modules(MODULE_RUNTIME, 0);
    unwind();
    cr_expect_not(test.stack.foreign);
    cr_expect_gt(test.count, 4);
    map_modules(MODULE_AGENT, 0);
    unwind();
    expect_functions((const char *[]){"note_caller_as_eval", "through_libc", "compare_and_sample",
                                      "take_sample"},
                     4);
}

Test(native_stack, a_replaced_file_keeps_the_verdict_and_gives_no_names)
{
    note_caller_as_eval(through_libc);
    map_modules(MODULE_FOREIGN, 1);
    unwind();
    cr_expect(test.stack.foreign);
    expect_functions((const char *[]){"libc.so.6", "compare_and_sample", "take_sample"}, 3);
}

Test(native_stack, a_shorter_copy_gives_the_innermost_frames)
{
    note_caller_as_eval(through_libc);
    unwind();
    struct native_stack whole = test.stack;
    for (size_t size = test.sample.memory.size; size >= 8;) {
        test.sample.memory.size = size -= 8;
        unwind();
        cr_assert_leq(test.stack.count, whole.count);
        for (size_t i = 0; i < test.stack.count; i++)
            cr_assert_eq(test.stack.frames[i].address, whole.frames[i].address);
    }
    cr_expect_eq(test.stack.count, 1);
}

Test(native_stack, code_in_no_module_gives_nothing)
{
    note_caller_as_eval(through_libc);
    test.registers[REGISTER_PC] = 0x1000;
    unwind();
    cr_expect_eq(test.count, 0);
    cr_expect_not(test.stack.foreign);
}

Test(native_stack, any_bytes_at_any_address_end_in_time)
{
    note_caller_as_eval(through_libc);
    uint64_t words[COPY_SIZE / 8], state = 1;
    const struct extent libc = module_map_locate(&test.map, (uint64_t)getpid).module->extent;
    test.sample.memory = (struct span){(uint8_t *)words, sizeof words};
    for (int round = 0; round < 300; round++) {
        for (size_t i = 0; i < COUNT_OF(words); i++) {
            state = state * 6364136223846793005U + 1442695040888963407U;
            words[i] = libc.start + (state >> 33) % (libc.end - libc.start);
        }
        test.registers[REGISTER_PC] = words[0];
        unwind();
        cr_assert(test.stack.foreign && test.count >= 1 && test.count <= test.stack.count);
    }
}

Test(native_stack, the_vdso_has_names)
{
    struct image *vdso = images_open(test.map.images, OS_OWN_ROOT, "[vdso]", 0);
    bool found = false;
    for (uint64_t address = 0; vdso && !found && address < 0x4000; address += 4) {
        const char *name = image_function(vdso, address);
        found = name && strstr(name, "clock_gettime");
    }
    cr_expect_eq(found, getauxval(AT_SYSINFO_EHDR) != 0);
}

Test(native_stack, a_module_replaces_those_that_it_overlaps)
{
    static const struct extent extents[] = {{10, 20}, {40, 50}, {20, 30}, {60, 70}, {25, 45}};
    for (size_t i = 0; i < COUNT_OF(extents); i++)
        module_map_add(&test.map, &(struct record_module){.start = extents[i].start,
                                                          .end = extents[i].end,
                                                          .path = span_of("/gone.so (deleted)")});
    cr_expect_eq(module_map_locate(&test.map, 19).module->extent.start, 10);
    cr_expect_null(module_map_locate(&test.map, 22).module);
    cr_expect_eq(module_map_locate(&test.map, 44).module->extent.start, 25);
    cr_expect_null(module_map_locate(&test.map, 45).module);
    cr_expect_str_eq(module_map_locate(&test.map, 60).module->path, "/gone.so");
}
