#include "profile/query/diff.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "profile/model/model.h"
#include "profile/query/columns.h"
#include "profile/query/pairing.h"

#define DEVIATIONS 3.0
#define USUAL_SAMPLE_S 0.01
#define USUAL_SAMPLE_BYTES 131072.0

static const struct measure {
    const char *title;
    unsigned needs;
    bool bytes;
    /* Noise is at least this much, and at least this share: two runs never agree better. */
    double least, share;
} measures[DIFF_MEASURE_COUNT] = {
    [DIFF_CPU] = {"CPU", MEASURED_TIME, false, 0.03, 0.03},
    [DIFF_WAIT] = {"WAIT", MEASURED_TIME, false, 0.1, 0.1},
    [DIFF_AWAIT] = {"AWAIT", MEASURED_TASKS, false, 0.1, 0.1},
    [DIFF_GPU] = {"GPU", MEASURED_GPU, false, 0.01, 0.03},
    [DIFF_GPU_IDLE] = {"IDLE", MEASURED_GPU_IDLE, false, 0.1, 0.1},
    [DIFF_PEAK] = {"PEAK", MEASURED_MEMORY, true, BYTES_PER_MB, 0.03},
    [DIFF_NET] = {"NET", MEASURED_MEMORY, true, BYTES_PER_MB, 0.03},
    [DIFF_ALLOC] = {"ALLOC", MEASURED_MEMORY, true, BYTES_PER_MB, 0.05},
    [DIFF_COPY] = {"COPY", MEASURED_COPY, true, 4 * BYTES_PER_MB, 0.1},
    [DIFF_RSS_PEAK] = {"RSS", MEASURED_RESIDENT, true, 8 * BYTES_PER_MB, 0.05},
    [DIFF_RESIDENT] = {"RES", MEASURED_RESIDENT, true, 8 * BYTES_PER_MB, 0.1},
    [DIFF_GPU_PEAK] = {"GPEAK", MEASURED_GPU_MEMORY, true, BYTES_PER_MB, 0.03},
    [DIFF_GPU_LIVE] = {"GNET", MEASURED_GPU_MEMORY, true, BYTES_PER_MB, 0.03},
};

const char *diff_measure_title(enum diff_measure measure)
{
    return measures[measure].title;
}

const char *diff_verdict_name(enum diff_verdict verdict)
{
    static const char *const names[] = {
        [DIFF_UNMEASURED] = "",   [DIFF_SAME] = "same",   [DIFF_NOISE] = "noise",
        [DIFF_BETTER] = "better", [DIFF_WORSE] = "worse",
    };
    return names[verdict];
}

static double amount_of(const struct row *row, enum diff_measure measure)
{
    if (!row)
        return 0;
    const int64_t *values = row->cost.values;
    const int64_t amounts[DIFF_MEASURE_COUNT] = {
        [DIFF_CPU] = cost_cpu(&row->cost),         [DIFF_WAIT] = cost_wait(&row->cost),
        [DIFF_GPU] = values[METRIC_GPU],           [DIFF_PEAK] = row->peak_bytes,
        [DIFF_NET] = values[METRIC_LIVE],          [DIFF_ALLOC] = values[METRIC_ALLOC],
        [DIFF_COPY] = values[METRIC_COPY],         [DIFF_RSS_PEAK] = row->resident_peak_bytes,
        [DIFF_RESIDENT] = values[METRIC_RESIDENT], [DIFF_AWAIT] = values[METRIC_TASK_WAIT],
        [DIFF_GPU_IDLE] = values[METRIC_GPU_IDLE], [DIFF_GPU_PEAK] = row->gpu_peak_bytes,
        [DIFF_GPU_LIVE] = values[METRIC_GPU_LIVE],
    };
    return (double)amounts[measure] / (measures[measure].bytes ? 1 : (double)NS_PER_S);
}

/* An amount made of n samples varies by the square root of n. */
static double variance_of(const struct row *row, enum diff_measure measure)
{
    double amount = fabs(amount_of(row, measure));
    if (measures[measure].bytes)
        return measures[measure].needs == MEASURED_GPU_MEMORY ? 0 : amount * USUAL_SAMPLE_BYTES;
    double samples = row && measure == DIFF_CPU ? (double)row->cost.values[METRIC_SAMPLES] : 0;
    return measure == DIFF_GPU ? 0 : amount * (samples > 0 ? amount / samples : USUAL_SAMPLE_S);
}

static double runnable_of(const struct row *row)
{
    return row ? (double)row->cost.values[METRIC_WAIT_RUNNABLE] / (double)NS_PER_S : 0;
}

/* Total times come from clocks, and only their division among lines from samples. */
static struct diff_change compare(struct pair pair, enum diff_measure measure, unsigned measured,
                                  bool total)
{
    const struct measure *rule = &measures[measure];
    if (!(measured & rule->needs))
        return (struct diff_change){.verdict = DIFF_UNMEASURED};
    struct diff_change change = {amount_of(pair.sides[0], measure),
                                 amount_of(pair.sides[1], measure), .verdict = DIFF_SAME};
    double noise = fmax(rule->least, rule->share * fmax(fabs(change.before), fabs(change.after)));
    if (!total || rule->bytes)
        noise = fmax(noise, DEVIATIONS * sqrt(variance_of(pair.sides[0], measure) +
                                              variance_of(pair.sides[1], measure)));
    double difference = change.after - change.before;
    double own = difference;
    /* Waiting for a core tells of the machine, not of the program. */
    if (measure == DIFF_WAIT)
        own -= runnable_of(pair.sides[1]) - runnable_of(pair.sides[0]);
    if (fabs(difference) > noise && fabs(own) > noise && (own > 0) == (difference > 0))
        change.verdict = difference > 0 ? DIFF_WORSE : DIFF_BETTER;
    else if (fabs(difference) >= (rule->bytes ? 1024 : 0.005))
        change.verdict = DIFF_NOISE;
    return change;
}

/* Real changes rank above noise, and each by its largest share of a total. */
static double rank_of(const struct diff_row *row, const struct diff *diff)
{
    double rank = 0;
    for (int measure = 0; measure < DIFF_MEASURE_COUNT; measure++) {
        const struct diff_change *change = &row->changes[measure], *total = &diff->totals[measure];
        if (change->verdict < DIFF_NOISE)
            continue;
        double whole = fmax(fmax(total->before, total->after), 10 * measures[measure].least);
        double share = fmin(fabs(change->after - change->before) / whole, 1);
        rank = fmax(rank, share + (change->verdict == DIFF_NOISE ? 0 : 2));
    }
    return rank;
}

static int compare_rows(const void *left, const void *right, void *diff)
{
    double a = rank_of(left, diff), b = rank_of(right, diff);
    return NUMBER_ORDER(b, a);
}

static struct diff_row row_of(struct pair pair, unsigned measured)
{
    struct diff_row row = {0};
    if (pair.sides[0])
        row.before = pair.sides[0]->place;
    if (pair.sides[1])
        row.after = pair.sides[1]->place;
    for (int measure = 0; measure < DIFF_MEASURE_COUNT; measure++)
        row.changes[measure] = compare(pair, measure, measured, false);
    return row;
}

/* The peaks of its lines came at different times, so they have no sum. */
static struct diff_row row_of_sum(struct pair pair, unsigned measured)
{
    struct diff_row row = row_of(pair, measured);
    row.changes[DIFF_PEAK].verdict = row.changes[DIFF_RSS_PEAK].verdict = DIFF_UNMEASURED;
    row.changes[DIFF_GPU_PEAK].verdict = DIFF_UNMEASURED;
    return row;
}

struct diff_row diff_of_sums(const struct row *before, const struct row *after, unsigned measured)
{
    return row_of_sum((struct pair){{before, after}}, measured);
}

static void rank_rows(struct diff_row *rows, size_t count, struct diff *diff)
{
    if (count)
        qsort_r(rows, count, sizeof *rows, compare_rows, diff);
}

static struct row total_row(const struct profile *profile, const struct basis *basis)
{
    return (struct row){.cost = basis->total,
                        .peak_bytes = model_peak(profile, LEDGER_LIVE, 0, SCOPE_ALL),
                        .resident_peak_bytes = profile->rss.peak.bytes,
                        .gpu_peak_bytes = model_peak(profile, LEDGER_GPU, 0, SCOPE_ALL)};
}

void diff_make(struct diff *diff, struct profile *before, struct profile *after)
{
    struct pairing pairing;
    pairing_make(&pairing, before, after);
    *diff = (struct diff){.before = before, .after = after};
    const struct basis *old = &pairing.tables[0].basis, *new = &pairing.tables[1].basis;
    unsigned measured = old->measured & new->measured;
    if (!old->total.values[METRIC_TASK_WAIT] && !new->total.values[METRIC_TASK_WAIT])
        measured &= ~(unsigned)MEASURED_TASKS;
    const struct row totals[] = {total_row(before, old), total_row(after, new)};
    for (int measure = 0; measure < DIFF_MEASURE_COUNT; measure++)
        diff->totals[measure] =
            compare((struct pair){{totals, totals + 1}}, measure, measured, true);
    for (int measure = 0; measure < DIFF_MEASURE_COUNT; measure++)
        if (measures[measure].needs & (old->measured ^ new->measured) & MEASURED_RESIDENT)
            diff->totals[measure] = (struct diff_change){
                .before = amount_of(&totals[0], measure),
                .after = amount_of(&totals[1], measure),
                .only_before = old->measured & MEASURED_RESIDENT,
                .only_after = new->measured &MEASURED_RESIDENT,
            };
    for (size_t i = 0; i < pairing.lines.count; i++)
        ARRAY_PUSH(diff->lines, row_of(pairing.lines.items[i], measured));
    for (size_t i = 0; i < pairing.functions.count; i++)
        ARRAY_PUSH(diff->functions, row_of_sum(pairing.functions.items[i], measured));
    for (size_t i = 0; i < pairing.labels.count; i++)
        ARRAY_PUSH(diff->labels, row_of_sum(pairing.labels.items[i], measured));
    rank_rows(diff->lines.items, diff->lines.count, diff);
    rank_rows(diff->functions.items, diff->functions.count, diff);
    rank_rows(diff->labels.items, diff->labels.count, diff);
    pairing_free(&pairing);
}

void diff_free(struct diff *diff)
{
    free(diff->lines.items);
    free(diff->functions.items);
    free(diff->labels.items);
    *diff = (struct diff){0};
}

bool diff_exceeds(const struct diff *diff, double percent, enum diff_measure *which)
{
    static const enum diff_measure judged[] = {DIFF_CPU, DIFF_GPU, DIFF_PEAK, DIFF_RSS_PEAK};
    for (size_t i = 0; i < COUNT_OF(judged); i++) {
        const struct diff_change *total = &diff->totals[judged[i]];
        if (total->verdict == DIFF_WORSE && total->after > total->before * (1 + percent / 100)) {
            *which = judged[i];
            return true;
        }
    }
    return false;
}

static struct cell amount_cell(enum diff_measure measure, double amount, bool sign)
{
    if (measures[measure].bytes)
        return cell_bytes(amount, sign);
    struct cell cell;
    snprintf(cell.text, sizeof cell.text, sign ? "%+.*f s" : "%.*f s", fabs(amount) < 100 ? 2 : 0,
             amount);
    return cell;
}

struct diff_text diff_describe(enum diff_measure measure, const struct diff_change *change)
{
    struct diff_text text = {"-", "-", "", ""};
    bool compared = change->verdict != DIFF_UNMEASURED;
    double difference = change->after - change->before;
    if (compared || change->only_before)
        snprintf(text.before, sizeof text.before, "%s",
                 amount_cell(measure, change->before, false).text);
    if (compared || change->only_after)
        snprintf(text.after, sizeof text.after, "%s",
                 amount_cell(measure, change->after, false).text);
    if (!compared || change->verdict == DIFF_SAME)
        return text;
    snprintf(text.change, sizeof text.change, "%s%s", change->verdict == DIFF_NOISE ? "~" : "",
             amount_cell(measure, difference, true).text);
    if (change->before <= 0)
        snprintf(text.percent, sizeof text.percent, "new");
    else if (difference >= 10 * change->before)
        snprintf(text.percent, sizeof text.percent, "x%.0f", change->after / change->before);
    else if (fabs(difference) >= 0.01 * change->before)
        snprintf(text.percent, sizeof text.percent, "%+.0f%%", 100 * difference / change->before);
    return text;
}
