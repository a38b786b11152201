/* The one table of columns, which the screen, sorting, reports and help all read.
 *
 * A new column is a name here and its row in columns.c. Named before COLUMN_USUAL_COUNT, it shows
 * wherever lines do; otherwise when it is sorted by, and in the views that list it. */
#pragma once

#include "base/cell.h"
#include "profile/query/table.h"

enum column_id {
    COLUMN_PYTHON,
    COLUMN_NATIVE,
    COLUMN_SYSTEM,
    COLUMN_WAIT,
    COLUMN_GPU,
    COLUMN_GPU_IDLE,
    COLUMN_GPU_MEMORY,
    COLUMN_RESIDENT,
    COLUMN_NET,
    COLUMN_ALLOC,
    COLUMN_PYTHON_MEMORY,
    COLUMN_COPY,
    /* Sparklines; they sort by CPU time, net memory and device memory. */
    COLUMN_CPU_TREND,
    COLUMN_MEMORY_TREND,
    COLUMN_GPU_MEMORY_TREND,
    /* Those above are a line's usual columns, in order. */
    COLUMN_USUAL_COUNT,
    COLUMN_CPU = COLUMN_USUAL_COUNT,
    COLUMN_WALL,
    COLUMN_PEAK,
    COLUMN_RESIDENT_PEAK,
    COLUMN_AT_PEAK,
    COLUMN_GPU_PEAK,
    COLUMN_GPU_AT_PEAK,
    COLUMN_GPU_AT_OOM,
    COLUMN_SAMPLES,
    COLUMN_GIL,
    COLUMN_TOTAL_CPU,
    COLUMN_TOTAL_WALL,
    COLUMN_COUNT
};

#define COLUMN_TREND_POINTS 8

/* How times are shown. */
enum time_unit {
    /* Seconds per second, as in top: 100 is one core. */
    UNIT_CORE,
    /* Percent of all such time in view. */
    UNIT_SHARE,
    UNIT_SECONDS,
    UNIT_COUNT
};

/* The kind of cost that a column shows, which gives it its colour. */
enum column_hue {
    HUE_PLAIN,
    HUE_PYTHON,
    HUE_NATIVE,
    HUE_SYSTEM,
    HUE_WAIT,
    HUE_GPU,
    HUE_MEMORY,
    HUE_COPY,
};

struct column {
    const char *title;
    /* For --sort; NULL for a sparkline. */
    const char *name;
    const char *help;
    /* In terminal cells, with room for the title but not for a sort mark. */
    int width;
    /* When room is short, columns with higher numbers go first. */
    int drop_order;
    /* The bit of enum measured that it needs. */
    unsigned needs;
    /* Bits, by enum table_kind, of the only tables that have its figure; 0 if all do. */
    unsigned tables;
    enum column_hue hue;
    /* Set for a time, whose value is in UNIT_CORE: the column whose total it is a share of. */
    enum column_id share_of;
    /* In the column's unit; also its sort key. */
    double (*value)(const struct row *row, const struct basis *basis);
    /* Set for a usual column that mostly repeats another, and so shows only for a row with news. */
    bool (*has_news)(const struct row *row);
    /* NULL for a sparkline. */
    void (*format)(struct cell *cell, double value, int width);
};

const struct column *column_get(enum column_id id);

/* By name or title, in any case. */
bool column_find(const char *name, enum column_id *id);

/* The names with commas between them, for messages. Release with free(). */
char *column_names(void);

bool column_applies(enum column_id id, enum table_kind kind);
bool column_measured(enum column_id id, const struct basis *basis);

/* It is for programs that use a GPU, and this is none; so it is not even shown as not measured. */
bool column_is_foreign(enum column_id id, const struct basis *basis);

/* At most the column's width: blank when it is too small to matter, and "-" when it is not
 * measured. A sparkline needs the row's trend to have COLUMN_TREND_POINTS. */
struct cell column_cell(enum column_id id, const struct row *row, const struct basis *basis,
                        bool ascii);

/* The same in any unit of time, with the title and width that go with it. */
struct cell column_cell_in(enum time_unit unit, enum column_id id, const struct row *row,
                           const struct basis *basis, bool ascii);
struct cell column_title_in(enum time_unit unit, enum column_id id);
int column_width_in(enum time_unit unit, enum column_id id);

/* The least value that the column shows. CPU time has decimals in a program that is so quiet that
 * whole percents of a core would leave it blank. */
double column_least(enum time_unit unit, enum column_id id, const struct basis *basis);

/* Largest first, unless inverted. Ties keep a fixed order, so rows do not jitter. */
void column_sort(struct table *table, enum column_id id, bool inverted);
