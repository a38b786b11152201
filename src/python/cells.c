#include "python/cells.h"

#include <stdio.h>

#include "python/runtime.h"
#include "wire/cell.h"

#define WORD ((int32_t)sizeof(uintptr_t))
#define MAX_ENTRIES 65536
#define TERMINAL_PREFIX "<ipython-input-"
#define KERNEL_FOLDER "/ipykernel_"

/* Takes digits off the end, and then `before`. */
static bool take_number(struct span *text, const char *before)
{
    size_t size = text->size;
    while (text->size && text->data[text->size - 1] >= '0' && text->data[text->size - 1] <= '9')
        text->size--;
    if (text->size == size || !span_ends_with(*text, before))
        return false;
    text->size -= strlen(before);
    return true;
}

bool py_is_cell(struct span file)
{
    if (file.size <= strlen(TERMINAL_PREFIX) || file.size > CELL_FILE_SIZE)
        return false;
    struct span stem = {file.data, file.size - strlen(".py")};
    return memcmp(file.data, TERMINAL_PREFIX, strlen(TERMINAL_PREFIX)) == 0 ||
           (span_ends_with(file, ".py") && take_number(&stem, "/") &&
            take_number(&stem, KERNEL_FOLDER));
}

static uintptr_t module_attribute(struct py_reader *reader, const char *module, const char *name)
{
    uintptr_t modules =
        py_word(reader, py_main_interpreter(reader), reader->runtime->at.interp_modules);
    return py_attribute(reader, py_dict_get(reader, modules, module), name);
}

/* From the end, where the latest cells are. */
static uintptr_t entry_for(struct py_reader *reader, uintptr_t dict, struct span file)
{
    struct py_entries entries = py_entries_of_dict(reader, dict);
    for (size_t i = entries.count < MAX_ENTRIES ? entries.count : 0; i-- > 0;) {
        uint8_t name[CELL_FILE_SIZE + 1];
        uintptr_t key = py_word(reader, entries.first_key + i * entries.stride, 0);
        if (span_equal((struct span){name, py_text(reader, key, name, sizeof name)}, file))
            return py_entry_value(reader, &entries, i);
    }
    return 0;
}

static uint32_t number_of(struct py_reader *reader, struct span file)
{
    uintptr_t method = module_attribute(reader, "__main__", "get_ipython");
    uintptr_t shell = py_is(reader, method, TYPE_METHOD)
                          ? py_word(reader, method, reader->runtime->at.object_count + WORD)
                          : 0;
    uintptr_t numbers =
        py_attribute(reader, py_attribute(reader, shell, "compile"), "_filename_map");
    return py_small_number(reader, entry_for(reader, numbers, file));
}

/* The rest of the name stays, since other cells and other kernels can have the same number. */
void py_cell_path(struct py_reader *reader, struct span file, char path[CELL_PATH_SIZE])
{
    bool is_bracketed = file.data[0] == '<';
    int size = (int)(file.size - strlen(is_bracketed ? "<>" : ".py"));
    (void)snprintf(path, CELL_PATH_SIZE, "%s%.*s/" CELL_PREFIX "%1.0u]", is_bracketed ? "/" : "",
                   size, file.data + is_bracketed, number_of(reader, file));
}

size_t py_cell_text(struct py_reader *reader, struct span file, uint8_t text[MAX_CELL_TEXT_SIZE])
{
    int32_t fields = reader->runtime->at.object_count;
    uintptr_t entry = entry_for(reader, module_attribute(reader, "linecache", "cache"), file);
    uintptr_t list = py_tuple_item(reader, entry, 2), lines = py_word(reader, list, fields + WORD);
    size_t count = py_word(reader, list, fields), size = 0;
    for (size_t i = 0; i < count; i++) {
        uintptr_t line = py_word(reader, lines + i * WORD, 0);
        size_t more = py_text(reader, line, text + size, MAX_CELL_TEXT_SIZE - size);
        if (!more || text[size + more - 1] != '\n')
            break;
        size += more;
    }
    return size;
}
