/* libunwind sees one made-up address space, in which every image has a fixed place. So its cache
 * serves all processes, wherever each has loaded a library, and never goes stale. */
#include "symbols/unwinder.h"

#include <libunwind.h>
#include <stdlib.h>

/* Above any address of a real process. */
#define IMAGES_START (UINT64_C(1) << 62)
#define IMAGE_SPAN (UINT64_C(1) << 40)
#define CACHED_FRAMES 4096

#if defined(__x86_64__)
static const unw_regnum_t numbers[REGISTER_COUNT] = {UNW_X86_64_RIP, UNW_X86_64_RSP, UNW_X86_64_RBP,
                                                     UNW_X86_64_RBX};
#define CODE_ADDRESS_MASK UINT64_MAX
#elif defined(__aarch64__)
static const unw_regnum_t numbers[REGISTER_COUNT] = {UNW_AARCH64_PC, UNW_AARCH64_SP,
                                                     UNW_AARCH64_X29, UNW_AARCH64_X30};
/* Pointer authentication signs return addresses in the bits above. */
#define CODE_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
#else
#error "pytop needs x86-64 or aarch64"
#endif

/* Exported for remote unwinders such as perf's, though in no header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t address, unw_dyn_info_t *table,
                        unw_proc_info_t *info, int need_unwind_info, void *context);

struct unwinder {
    struct images *images;
    unw_addr_space_t space;
    /* Of the step in progress. */
    struct frame_state state;
    bool uncovered;
};

static uint64_t base_of(const struct image *image)
{
    return IMAGES_START + image->index * IMAGE_SPAN;
}

static const struct image *image_holding(const struct unwinder *unwinder, uint64_t address)
{
    return images_at(unwinder->images, (address - IMAGES_START) / IMAGE_SPAN);
}

static int find_procedure(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *info,
                          int need_unwind_info, void *context)
{
    struct unwinder *unwinder = context;
    const struct image *image = image_holding(unwinder, address);
    int result = -UNW_ENOINFO;
    if (image && image->frame_count) {
        uint64_t base = base_of(image);
        /* Its length is in words, and one pair is a word. */
        unw_dyn_info_t table = {.start_ip = base,
                                .end_ip = base + IMAGE_SPAN,
                                .format = UNW_INFO_FORMAT_REMOTE_TABLE,
                                .u.rti = {.segbase = base + image->frame_header,
                                          .table_data = base + image->frame_table,
                                          .table_len = image->frame_count}};
        result = search_unwind_table(space, address, &table, info, need_unwind_info, context);
    }
    unwinder->uncovered |= result < 0;
    return result;
}

static int read_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                       void *context)
{
    (void)space;
    struct unwinder *unwinder = context;
    struct span stack = unwinder->state.stack;
    uint64_t offset = address - unwinder->state.stack_start;
    const struct image *image = image_holding(unwinder, address);
    if (!write && offset < stack.size && stack.size - offset >= sizeof *value)
        memcpy(value, stack.data + offset, sizeof *value);
    else if (!write && image)
        *value = image_read(unwinder->images, image, address - base_of(image));
    else
        return -UNW_EINVAL;
    return 0;
}

static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                         void *context)
{
    (void)space;
    const struct unwinder *unwinder = context;
    for (int i = 0; !write && i < REGISTER_COUNT; i++) {
        if (numbers[i] == number) {
            *value = unwinder->state.registers[i];
            return 0;
        }
    }
    return -UNW_EBADREG;
}

static void release_procedure(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
    (void)space, (void)info, (void)context;
}

static int find_generated_code(unw_addr_space_t space, unw_word_t *list, void *context)
{
    (void)space, (void)list, (void)context;
    return -UNW_ENOINFO;
}

static int read_float_register(unw_addr_space_t space, unw_regnum_t number, unw_fpreg_t *value,
                               int write, void *context)
{
    (void)space, (void)number, (void)value, (void)write, (void)context;
    return -UNW_EBADREG;
}

struct unwinder *unwinder_new(struct images *images)
{
    struct unwinder *unwinder = alloc_zeroed(1, sizeof *unwinder);
    unw_accessors_t accessors = {.find_proc_info = find_procedure,
                                 .put_unwind_info = release_procedure,
                                 .get_dyn_info_list_addr = find_generated_code,
                                 .access_mem = read_memory,
                                 .access_reg = read_register,
                                 .access_fpreg = read_float_register};
    unwinder->images = images;
    if ((unwinder->space = unw_create_addr_space(&accessors, 0))) {
        unw_set_caching_policy(unwinder->space, UNW_CACHE_GLOBAL);
        unw_set_cache_size(unwinder->space, CACHED_FRAMES, 0);
    }
    return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
    if (unwinder->space)
        unw_destroy_addr_space(unwinder->space);
    free(unwinder);
}

bool unwinder_step(struct unwinder *unwinder, const struct location *at, struct frame_state *state)
{
    if (!unwinder->space || !at->image || at->address >= IMAGE_SPAN)
        return false;
    unwinder->state = *state;
    unwinder->state.registers[REGISTER_PC] = base_of(at->image) + at->address;
    unwinder->uncovered = false;
    unw_cursor_t cursor;
    unw_word_t pc, sp, value;
    if (unw_init_remote(&cursor, unwinder->space, unwinder) < 0 || unw_step(&cursor) <= 0 ||
        unwinder->uncovered || unw_get_reg(&cursor, UNW_REG_IP, &pc) < 0 ||
        unw_get_reg(&cursor, UNW_REG_SP, &sp) < 0 || sp < state->registers[REGISTER_SP])
        return false;
    state->registers[REGISTER_PC] = pc & CODE_ADDRESS_MASK;
    state->registers[REGISTER_SP] = sp;
    /* One that is said to be saved below the copy has been popped again, and has its value. */
    for (int i = REGISTER_FRAME; i < REGISTER_COUNT; i++)
        if (unw_get_reg(&cursor, numbers[i], &value) == 0)
            state->registers[i] = value;
    return true;
}
