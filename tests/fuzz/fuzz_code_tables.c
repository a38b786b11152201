/* Any bytes as a line table, as bytecode and as an exception table, of any version. */
#include <stdlib.h>

#include "python/line_table.h"
#include "python/source_marks.h"

#define ROOM 8

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    const struct py_layout *layout = py_layout_find(3, 9 + data[0] % 7, false);
    struct span rest = {data + 2, size - 2};

    struct py_line_run runs[ROOM];
    size_t count = py_line_runs(layout->minor, rest, INT32_MAX - data[1], runs, ROOM);
    if (count == 0 || runs[0].start != 0)
        abort();
    size_t kept = count < ROOM ? count : ROOM;
    if (runs[py_line_run_at(runs, kept, data[1])].start > data[1])
        abort();

    size_t split = data[1] < rest.size ? data[1] : rest.size;
    struct py_bytecode code = {layout,
                               {rest.data + split, rest.size - split},
                               {rest.data, split},
                               malloc((rest.size - split) / 2 * sizeof(int16_t) + 1)};
    struct py_call_site sites[ROOM];
    count = py_call_sites(&code, sites, ROOM);
    kept = count < ROOM ? count : ROOM;
    for (size_t i = 0; i < kept; i++)
        if (py_call_site_at(sites, kept, sites[i].start) != &sites[i])
            abort();
    free(code.depths);

    struct py_names names = {{1, 2}, {1, 2}};
    struct py_code_tables tables = {.layout = layout,
                                    .file = span_of("a.py"),
                                    .instructions = code.instructions,
                                    .lines = code.handlers,
                                    .first_line = data[1],
                                    .names = &names};
    uint8_t bytes[EVIDENCE_MAX_SIZE];
    struct evidence evidence;
    if (!evidence_read(py_source_marks(&tables, bytes), &evidence))
        abort();
    evidence_read(rest, &evidence);
    return 0;
}
