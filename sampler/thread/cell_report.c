#include "sampler/thread/cell_report.h"

#include "sampler/thread/sampler.h"

struct span cell_report_see(struct sampler *sampler, struct span file)
{
    struct cell_report *report = &sampler->cells;
    if (!py_is_cell(file))
        return file;
    for (size_t i = 0; i < report->seen && i < KEPT_CELLS; i++)
        if (span_equal((struct span){report->all[i].file, report->all[i].size}, file))
            return span_of(report->all[i].path);
    struct kept_cell *cell = &report->all[report->seen++ % KEPT_CELLS];
    cell->size = file.size;
    memcpy(cell->file, file.data, file.size);
    py_cell_path(peer_reader_begin(&sampler->peer), file, cell->path);
    return span_of(cell->path);
}

void cell_report_send(struct sampler *sampler)
{
    struct cell_report *report = &sampler->cells;
    if (report->seen - report->sent > KEPT_CELLS)
        report->sent = report->seen - KEPT_CELLS;
    for (; report->sent < report->seen; report->sent++) {
        const struct kept_cell *cell = &report->all[report->sent % KEPT_CELLS];
        size_t size = py_cell_text(peer_reader_begin(&sampler->peer),
                                   (struct span){cell->file, cell->size}, report->text);
        uint32_t path = names_string(&sampler->names, span_of(cell->path));
        struct record record = {.type = RECORD_SOURCE,
                                .source = {path, SOURCE_PRESENT, {report->text, size}}};
        if (size && path && !(define_string(sampler, path) && link_send(&sampler->link, &record)))
            return;
    }
}
