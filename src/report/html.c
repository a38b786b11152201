/* One page that needs no network: the figures as JSON, and the script and style that show them. */
#include <stdlib.h>

#include "profile/query/listing.h"
#include "report/digest.h"
#include "report/format.h"
#include "report/html_labels.h"
#include "report/json.h"
#include "report/page.h"
#include "report/weights.h"

#define MEMORY_POINTS 120
#define FLAME_LEAST_SHARE 0.0005
#define MAX_ROWS 1000

/* The assembler reads these from the project's root; make/report.mk has the dependency. */
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection");        \
    extern const char(name)[] __attribute__((visibility("hidden")))

EMBED(html_style, "src/report/html/page.css");
EMBED(html_script, "src/report/html/page.js");

static json_t *text(const char *bytes)
{
    return json_from_bytes(span_of(bytes));
}

static json_t *column_list(const struct basis *basis)
{
    json_t *list = json_array();
    for (int id = 0; id < COLUMN_COUNT; id++) {
        const struct column *column = column_get(id);
        json_array_append_new(list, json_pack("{ss ss ss sb sb}", "title", column->title, "name",
                                              column->name ? column->name : "trend", "help",
                                              column->help, "usual", id < COLUMN_USUAL_COUNT,
                                              "measured", column_measured(id, basis)));
    }
    return list;
}

static json_t *row_object(const struct row *row, const struct basis *basis, const char *label)
{
    json_t *cells = json_array(), *keys = json_array();
    for (int id = 0; id < COLUMN_COUNT; id++) {
        json_array_append_new(cells, json_string(column_cell(id, row, basis, false).text));
        json_array_append_new(keys, json_real(column_get(id)->value(row, basis)));
    }
    char *where = page_where(&row->place);
    json_t *object = json_pack("{so so sb si si so so}", "cells", cells, "keys", keys, "hot",
                               row->hot, "file", (int)row->place.file_id, "line",
                               (int)row->place.line, "where", text(where), "text", text(label));
    free(where);
    return object;
}

static json_t *row_list(struct digest *digest, const struct table *table)
{
    json_t *list = json_array();
    for (size_t i = 0; i < table->count && json_array_size(list) < MAX_ROWS; i++) {
        const struct row *row = table->rows[i];
        if (!row->active)
            continue;
        const char *label =
            table->kind == TABLE_LINES ? statements_get(&digest->statements, &row->place) : "";
        json_array_append_new(list,
                              row_object(row, &table->basis, *label ? label : row->place.function));
    }
    return list;
}

static json_t *file_object(struct digest *digest, const struct row *file, bool reduced)
{
    struct listing listing = {0};
    listing_make(&listing, digest->profile, &digest->lines, file->id,
                 digest_reduces(digest, file, reduced));
    json_t *lines = json_array();
    for (size_t i = 0; i < listing.items.count; i++) {
        const struct listing_item *item = &listing.items.items[i];
        const char *source = statements_line(&digest->statements, file->id, item->number);
        json_t *line = item->row ? row_object(item->row, &digest->lines.basis, source)
                                 : json_pack("{si so sb}", "line", (int)item->number, "text",
                                             text(item->gap ? "" : source), "gap", item->gap);
        json_array_append_new(lines, line);
    }
    listing_free(&listing);
    return json_pack("{si so sf ss so}", "id", (int)file->id, "path", text(file->place.file),
                     "share", table_time_share(&digest->files, file), "note",
                     digest_source_note(digest, file), "lines", lines);
}

static json_t *flame_object(const struct profile *profile, const struct query *query,
                            const struct weight *weight)
{
    struct flame flame = {0};
    flame_query(&flame, profile, query, weight->weight, 0, FLAME_LEAST_SHARE);
    json_t *nodes = json_array();
    for (size_t i = 0; i < flame.nodes.count; i++) {
        const struct flame_node *node = &flame.nodes.items[i];
        const char *kind = node->place.yours                  ? "yours"
                           : node->place.kind == FRAME_LABEL  ? "label"
                           : node->place.kind == FRAME_PYTHON ? "library"
                                                              : "native";
        struct cell amount = strcmp(weight->unit, "bytes") == 0
                                 ? cell_bytes((double)node->total, false)
                                 : cell_duration(node->total);
        char *where = page_where(&node->place);
        json_array_append_new(nodes, json_pack("[iIIooss]", (int)node->depth,
                                               (json_int_t)node->offset, (json_int_t)node->total,
                                               text(i ? node->place.function : "all"), text(where),
                                               kind, amount.text));
        free(where);
    }
    flame_free(&flame);
    return json_pack("{ss so}", "title", weight->title, "nodes", nodes);
}

static json_t *take_text(char *words)
{
    json_t *string = text(words);
    free(words);
    return string;
}

static json_t *peak_line_object(struct digest *digest, const struct peak_line *line,
                                struct cell amount, bool first_touch)
{
    const struct place *place = &line->row->place;
    json_t *paths = json_array();
    for (size_t rank = 0; rank < line->path_count; rank++)
        json_array_append_new(paths, take_text(digest_peak_path(digest, line, rank)));
    return json_pack("{ss sb si si so so so}", "amount", amount.text, "firstTouch", first_touch,
                     "file", (int)place->file_id, "line", (int)place->line, "where",
                     take_text(page_where(place)), "text",
                     text(statements_get(&digest->statements, place)), "paths", paths);
}

static json_t *resident_list(struct digest *digest)
{
    const struct peak *peak = &digest->peak;
    const struct rss_parts *end = &digest->summary.rss;
    json_t *list = json_array();
    if (peak->rss.bytes) {
        json_t *lines = json_array();
        for (size_t i = 0; i < peak->lines.count && i < MAX_ROWS; i++) {
            const struct peak_line *line = &peak->lines.items[i];
            json_array_append_new(lines, peak_line_object(digest, line,
                                                          cell_bytes((double)line->amount, false),
                                                          row_is_first_touch(line->row, true)));
        }
        json_array_append_new(
            list, json_pack("{ss so so so}", "id", "peak", "title",
                            take_text(digest_peak_title(digest)), "parts",
                            take_text(digest_rss_parts(digest, &peak->rss.parts, peak->rss.bytes)),
                            "lines", lines));
    }
    if (digest_tells_of_end(digest))
        json_array_append_new(list, json_pack("{ss so so s[]}", "id", "end", "title",
                                              take_text(digest_end_title(digest)), "parts",
                                              take_text(digest_rss_parts(digest, end, end->total)),
                                              "lines"));
    return list;
}

static json_t *gpu_list(struct digest *digest)
{
    json_t *list = json_array();
    for (size_t i = 0; i < digest->gpu_section_count; i++) {
        const struct gpu_section *section = &digest->gpu_sections[i];
        json_t *lines = json_array();
        for (size_t at = 0; at < section->peak.lines.count && at < MAX_ROWS; at++) {
            const struct peak_line *line = &section->peak.lines.items[at];
            json_array_append_new(
                lines,
                peak_line_object(digest, line, digest_gpu_amount(section, line->amount), false));
        }
        json_array_append_new(list, json_pack("{ss so so}", "id", section->id, "title",
                                              text(section->title), "lines", lines));
    }
    return list;
}

static json_t *page_data(struct digest *digest, const struct report_options *options)
{
    json_t *remarks = json_array(), *memory = json_array();
    json_t *files = json_array(), *flames = json_array();
    for (size_t i = 0; i < digest->remarks.count; i++)
        json_array_append_new(remarks, json_pack("{so sb}", "text",
                                                 text(digest->remarks.items[i].text), "warning",
                                                 digest->remarks.items[i].kind == REMARK_WARNING));
    for (size_t i = 0; i < digest->summary.trend.count; i++)
        json_array_append_new(memory, json_real(digest->summary.trend.memory[i]));
    for (size_t i = 0; i < digest->files.count; i++)
        json_array_append_new(files, file_object(digest, digest->files.rows[i], options->reduced));
    const struct weight *weight;
    for (size_t i = 0; (weight = weights_at(digest->profile, i)); i++)
        json_array_append_new(flames, flame_object(digest->profile, &options->query, weight));
    return json_pack("{so so so so so so so so so so so}", "title", text(digest->title), "remarks",
                     remarks, "memory", memory, "columns", column_list(&digest->lines.basis),
                     "lines", row_list(digest, &digest->lines), "functions",
                     row_list(digest, &digest->functions), "files", files, "flames", flames, "gpu",
                     gpu_list(digest), "resident", resident_list(digest), "labels",
                     html_labels_object(digest->profile, &options->query, MAX_ROWS));
}

/* Without a "<", no text of the program can end the element that holds it. */
static int write_escaped(const char *bytes, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '<')
            fputs("\\u003c", out);
        else
            putc(bytes[i], out);
    }
    return 0;
}

static bool write_html(FILE *out, struct profile *profile, const struct report_options *options)
{
    struct digest digest;
    digest_make(&digest, profile, options, MEMORY_POINTS);
    json_t *data = page_data(&digest, options);
    digest_free(&digest);
    fprintf(out,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
            "<title>pytop</title>\n<style>\n%s</style>\n<body>\n"
            "<noscript>This report needs JavaScript.</noscript>\n"
            "<script id=\"profile\" type=\"application/json\">",
            html_style);
    bool written =
        json_dump_callback(data, write_escaped, out, JSON_COMPACT | JSON_REAL_PRECISION(6)) == 0;
    fprintf(out, "</script>\n<script>\n%s</script>\n</body>\n</html>\n", html_script);
    json_decref(data);
    return written;
}

const struct format html_format = {
    .name = "html",
    .extension = ".html",
    .help = "one self-contained page",
    .write = write_html,
};
