#include "symbols/native_stack.h"

static const char *function_at(const struct location *at)
{
    return at->image ? image_function(at->image, at->address) : NULL;
}

/* Walking past a piece of it would find the frames of whoever called the Python code, such as
 * uvloop, and turn Python time into native time. */
static bool is_outlying_eval(struct module_map *modules, const struct location *at,
                             uint64_t eval_start)
{
    if (at->module->role != MODULE_INTERPRETER || !at->image)
        return false;
    struct location eval = module_map_locate(modules, eval_start);
    if (eval.image == at->image &&
        extent_holds(image_cold_part(modules->images, eval.image, eval.address), at->address))
        return true;
    const char *name = function_at(at);
    return name && (strcmp(name, "_PyEval_EvalFrameDefault") == 0 ||
                    strncmp(name, "_TAIL_CALL_", strlen("_TAIL_CALL_")) == 0);
}

void native_stack_unwind(struct native_stack *stack, struct unwinder *unwinder,
                         struct module_map *modules, const struct record_native_sample *sample)
{
    stack->count = 0;
    stack->foreign = false;
    struct frame_state state = {.stack = sample->memory};
    if (sample->registers.size < sizeof state.registers)
        return;
    memcpy(state.registers, sample->registers.data, sizeof state.registers);
    state.stack_start = state.registers[REGISTER_SP];
    struct extent eval = {sample->eval_start, sample->eval_end};

    for (int depth = 0; depth < NATIVE_STACK_MAX_DEPTH; depth++) {
        /* A return address can be the first byte of the next function. */
        uint64_t pc = state.registers[REGISTER_PC] - (depth > 0);
        if (extent_holds(eval, pc))
            return;
        struct location at = module_map_locate(modules, pc);
        if (!at.module || is_outlying_eval(modules, &at, eval.start))
            return;
        if (at.module->role != MODULE_AGENT)
            stack->frames[stack->count++] = at;
        stack->foreign |= at.module->role == MODULE_FOREIGN;
        if (!unwinder_step(unwinder, &at, &state))
            return;
    }
}

static bool only_makes_calls(const char *function)
{
    static const char *const marks[] = {"ectorcall",      "PyObject_Call", "MakeTpCall",
                                        "cfunction_call", "call_function", "do_call_core"};
    for (size_t i = 0; function && i < COUNT_OF(marks); i++)
        if (strstr(function, marks[i]))
            return true;
    return false;
}

/* How many frames are left without the interpreter's on the way to the first of interest. */
static size_t count_of_interest(const struct native_stack *stack)
{
    size_t count = stack->count;
    while (count > 1 && stack->frames[count - 1].module->role == MODULE_INTERPRETER &&
           (stack->foreign || only_makes_calls(function_at(&stack->frames[count - 1]))))
        count--;
    return count;
}

static bool is_same_frame(const struct native_frame *a, const struct native_frame *b)
{
    return strcmp(a->function, b->function) == 0 && strcmp(a->file, b->file) == 0;
}

size_t native_stack_name(const struct native_stack *stack,
                         struct native_frame frames[static NATIVE_STACK_MAX_DEPTH])
{
    size_t count = 0;
    for (size_t i = count_of_interest(stack); i-- > 0;) {
        const char *path = stack->frames[i].module->path, *slash = strrchr(path, '/');
        const char *function = function_at(&stack->frames[i]);
        struct native_frame frame = {FRAME_NATIVE, path,
                                     function ? function
                                     : slash  ? slash + 1
                                              : path};
        /* Recursion goes back to the function's first frame. Nameless frames are not all one
         * function, so only neighbours are joined. */
        size_t place = function || !count ? 0 : count - 1;
        while (place < count && !is_same_frame(&frames[place], &frame))
            place++;
        frames[place] = frame;
        count = place + 1;
    }
    return count;
}
