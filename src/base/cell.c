#include "base/cell.h"

#include <math.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/number.h"

struct cell cell_bytes(double bytes, bool sign)
{
    static const char *const units[] = {"KB", "MB", "GB", "TB", "PB", "EB"};
    struct cell cell = {"0 MB"};
    double amount = bytes / 1024;
    if (fabs(amount) < 0.5)
        return cell;
    size_t unit = 0;
    for (; fabs(amount) >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1024;
    snprintf(cell.text, sizeof cell.text, sign ? "%+.*f %s" : "%.*f %s",
             unit && fabs(amount) < 9.95, amount, units[unit]);
    return cell;
}

struct cell cell_duration(int64_t ns)
{
    struct cell cell;
    double exact = (double)number_max(ns, 0) / (double)NS_PER_S;
    long long seconds = llround(exact);
    if (exact < 0.9995)
        snprintf(cell.text, sizeof cell.text, "%.0f ms", exact * 1000);
    else if (exact < 59.95)
        snprintf(cell.text, sizeof cell.text, "%.1f s", exact);
    else if (seconds < 3600)
        snprintf(cell.text, sizeof cell.text, "%lld:%02lld", seconds / 60, seconds % 60);
    else
        snprintf(cell.text, sizeof cell.text, "%lld:%02lld:%02lld", seconds / 3600,
                 seconds / 60 % 60, seconds % 60);
    return cell;
}
