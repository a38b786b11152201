/* A leak is growth that is steady, recent and larger than the sampling noise.
 *
 * The latest stretch of time is cut into four parts. Both the lows and the highs must climb from
 * each part to the next: the lows show that bytes are never given back, which rules out batches,
 * and the highs that growth goes on to the end, which rules out tables and caches that have filled.
 * Stretches from a few seconds up to the whole run are tried, so that slow and stepwise leaks are
 * found too. */
#include "profile/model/growth.h"

#include <math.h>

#include "base/clock.h"
#include "base/number.h"

#define PARTS 4
#define SHORTEST_NS (4400 * NS_PER_MS)
#define STRETCH_FACTOR 1.3

/* What one sampled block can stand for. */
#define LEAST_UNIT 32768.0
#define MOST_UNIT 1048576.0
#define LEAST_GROWTH (5 * LEAST_UNIT)

/* Of the mean climb: what every part needs, and what the last one does. */
#define LEAST_CLIMB 0.25
#define LEAST_LAST_CLIMB 0.45
/* In standard deviations of the noise: all the growth, and that of the second half. */
#define LEAST_SIGNIFICANCE 4.5
#define LEAST_LATE_SIGNIFICANCE 3.5
/* All the growth, in multiples of the deepest fall. */
#define LEAST_SWINGS 2.0
/* Growth that falls by this factor from each half stretch to the next is levelling off. */
#define LEVELLING_FACTOR 1.25

struct series {
    const struct growth_point *points;
    const int64_t *times_ns;
    size_t count;
};

struct stretch {
    /* The point in force as each part begins; the last is the end. */
    size_t borders[PARTS + 1];
    double lows[PARTS], highs[PARTS];
    /* The highest level before it, and the deepest fall within it. */
    double earlier_high, fall;
    /* The point in force half its length before it. */
    size_t earlier;
};

static struct stretch cut(const struct series *series, int64_t length_ns)
{
    struct stretch stretch = {0};
    int64_t end_ns = series->times_ns[series->count - 1];
    size_t at = 0;
    double summit = 0;
    for (int part = -1; part < PARTS; part++) {
        int64_t until_ns = end_ns - length_ns / PARTS * (PARTS - 1 - part);
        double low = series->points[at].bytes, high = low;
        while (at + 1 < series->count && series->times_ns[at + 1] <= until_ns) {
            at++;
            if (series->times_ns[at] <= end_ns - length_ns / 2 * 3)
                stretch.earlier = at;
            low = fmin(low, series->points[at].bytes);
            high = fmax(high, series->points[at].bytes);
            if (part >= 0) {
                summit = fmax(summit, high);
                stretch.fall = fmax(stretch.fall, summit - series->points[at].bytes);
            }
        }
        stretch.borders[part + 1] = at;
        if (part < 0) {
            stretch.earlier_high = high;
        } else {
            stretch.lows[part] = low;
            stretch.highs[part] = high;
        }
    }
    return stretch;
}

static double rate_between(const struct series *series, size_t from, size_t to)
{
    int64_t span_ns = number_max(series->times_ns[to] - series->times_ns[from], 1);
    return (series->points[to].bytes - series->points[from].bytes) / (double)span_ns;
}

/* How far the steps from the start of `part` on stray from the stretch's even growth. */
static double scatter_of(const struct series *series, const struct stretch *stretch, int part)
{
    double rate = rate_between(series, stretch->borders[0], stretch->borders[PARTS]), sum = 0;
    for (size_t at = stretch->borders[part]; at < stretch->borders[PARTS]; at++) {
        double stray = series->points[at + 1].bytes - series->points[at].bytes -
                       rate * (double)(series->times_ns[at + 1] - series->times_ns[at]);
        sum += stray * stray;
    }
    return sqrt(sum);
}

/* The noise in the change of level from the start of `part` on. It comes from the blocks that were
 * there before and from those that replaced them. Frees overstate that where the line also makes
 * short-lived blocks, which cancel themselves and so leave no scatter. */
static double noise_of(const struct series *series, const struct stretch *stretch, int part)
{
    struct growth_point from = series->points[stretch->borders[part]];
    struct growth_point to = series->points[stretch->borders[PARTS]];
    double unit = fmin(fmax(to.bytes / fmax(to.born - to.freed, 1), LEAST_UNIT), MOST_UNIT);
    double replaced = fmin(to.freed - from.freed, fmax(from.bytes, 0) / unit);
    return fmin(unit * sqrt(2 * fmax(replaced, 0)), scatter_of(series, stretch, part));
}

/* A cache with a bounded set of keys fills ever more slowly, and never quite stops. */
static bool is_levelling_off(const struct series *series, const struct stretch *stretch)
{
    size_t start = stretch->borders[0], middle = stretch->borders[PARTS / 2];
    size_t end = stretch->borders[PARTS];
    double first_rate = rate_between(series, start, middle);
    return series->points[end].bytes < 2 * series->points[start].bytes &&
           rate_between(series, stretch->earlier, start) > LEVELLING_FACTOR * first_rate &&
           first_rate > LEVELLING_FACTOR * rate_between(series, middle, end);
}

/* The weakest of the tests, as a ratio to what it needs: 1 or more is a leak. */
static double strength_of(const struct series *series, const struct stretch *stretch)
{
    const double *lows = stretch->lows, *highs = stretch->highs;
    struct growth_point last = series->points[stretch->borders[PARTS]];
    double climb = (lows[PARTS - 1] - lows[0]) / (PARTS - 1), grown = climb * PARTS;
    if (climb <= 0 || is_levelling_off(series, stretch))
        return 0;
    double strength = grown / fmax(LEAST_GROWTH, LEAST_SIGNIFICANCE * noise_of(series, stretch, 0));
    /* A level that swings is seen only now and then, so its lows can climb by chance. */
    strength = fmin(strength, grown / fmax(LEAST_SWINGS * stretch->fall, 1));
    for (int part = 1; part < PARTS; part++)
        strength = fmin(strength, (lows[part] - lows[part - 1]) / (LEAST_CLIMB * climb));
    /* A cache that has just filled starts to free, and its noise must not pass for growth. */
    double last_climb = highs[PARTS - 1] - highs[PARTS - 2];
    double needed =
        fmin(LEAST_LAST_CLIMB * climb + noise_of(series, stretch, PARTS - 1), climb * 0.75);
    strength = fmin(strength, last_climb / needed);
    double late_noise = noise_of(series, stretch, PARTS / 2);
    strength = fmin(strength, (highs[PARTS - 1] - highs[PARTS / 2 - 1]) /
                                  fmax(LEAST_LATE_SIGNIFICANCE * late_noise, 1));
    /* What it grew by must still be there, and be more than it has held and freed before. */
    strength = fmin(strength, (last.bytes - lows[0]) / (0.75 * grown));
    return fmax(fmin(strength, (highs[PARTS - 1] - stretch->earlier_high) / (0.5 * grown)), 0);
}

static double likelihood_of(double strength)
{
    if (strength < 1)
        return 0.9 * strength * strength;
    return 1 - (1 - LEAK_REPORTED_FROM - 0.001) / pow(fmin(strength, 2), 3);
}

static struct leak judge_stretch(const struct series *series, int64_t length_ns)
{
    struct stretch stretch = cut(series, length_ns);
    size_t from = stretch.borders[0], to = stretch.borders[PARTS];
    struct growth_point first = series->points[from], last = series->points[to];
    int64_t span_ns = series->times_ns[to] - series->times_ns[from];
    double strength = strength_of(series, &stretch), grown = last.bytes - first.bytes;
    if (strength <= 0 || span_ns <= 0)
        return (struct leak){0};
    /* The median climb leaves out whatever else the line did at the start. */
    const double *lows = stretch.lows;
    double a = lows[1] - lows[0], b = lows[2] - lows[1], c = lows[3] - lows[2];
    double typical = PARTS * fmax(fmin(a, b), fmin(fmax(a, b), c));
    double rate = (grown > 1.5 * typical ? typical : grown) / (double)span_ns * (double)NS_PER_S;
    return (struct leak){
        .likelihood = likelihood_of(strength),
        .bytes_per_s = rate,
        .span_ns = span_ns,
        .grown_bytes = number_from_double(grown),
        .blocks_born = number_from_double(last.born - first.born),
        .blocks_freed = number_from_double(last.freed - first.freed),
    };
}

struct leak growth_judge(const struct growth_point *points, const int64_t *times_ns, size_t count,
                         bool ended)
{
    struct series series = {points, times_ns, count};
    struct leak best = {0};
    int64_t shortest_ns = ended ? GROWTH_SHORTEST_NS : SHORTEST_NS;
    int64_t length_ns = count ? times_ns[count - 1] - times_ns[0] : 0;
    while (length_ns >= shortest_ns) {
        struct leak leak = judge_stretch(&series, length_ns);
        if (leak.likelihood > best.likelihood)
            best = leak;
        if (length_ns == shortest_ns)
            break;
        length_ns = number_max((int64_t)((double)length_ns / STRETCH_FACTOR), shortest_ns);
    }
    return best;
}
