/* Brings one chunk of the page map up to date with what the kernel says.
 *
 * Context: as resident.h. */
#pragma once

#include "os/pages.h"
#include "resident/pages.h"

#define MAX_AREAS 8192

enum area_kind {
    AREA_ANONYMOUS,
    /* A mapped file or shared memory. */
    AREA_DATA,
    AREA_LIBRARY,
};

/* Neighbouring mappings of one kind, in pages. */
struct area {
    uint64_t start, end;
    enum area_kind kind;
};

/* In order of address. They may be out of date. */
struct areas {
    size_t count;
    struct area all[MAX_AREAS];
};

/* For mappings in order of address. Those that find no room are left out. */
void areas_add(struct areas *areas, struct area area);

struct scan_rules {
    /* It has just forked, so what it touched since the last look is shared already. */
    bool has_forked;
    int64_t now_ns;
    /* A block that was allocated since then is fresh. */
    int64_t fresh_since_ns;
    /* New pages are from before watching began. */
    bool inherits;
    /* Pages that have gone are still counted. */
    bool keeps_pages;
    /* A shared page becomes private when a fault copies it, but also when the others let go of it.
     * So no more count as copied than there were faults. */
    int64_t faults_left;
};

/* `states` has bits of enum os_page. Returns whether anything changed. */
bool scan_chunk(struct pages *pages, const struct areas *areas, uint64_t number,
                const uint8_t states[CHUNK_PAGES], struct scan_rules *rules);
