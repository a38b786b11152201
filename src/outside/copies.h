/* What is kept of another process's code objects. Empty when zeroed.
 *
 * Nothing says when one is freed and its address used again, so a copy is compared with the object:
 * by its fields at each use, and by its contents now and then. */
#pragma once

#include <sys/types.h>

#include "outside/sender.h"
#include "python/call_sites.h"
#include "python/labels.h"
#include "python/line_table.h"

struct code_copy {
    uint64_t fields_hash, contents_hash;
    int64_t compared_ns;
    uint32_t file, function;
    struct span evidence;
    int32_t first_line, body_start, flags;
    size_t instructions;
    /* It is asyncio's own; it runs a callback or a loop; it makes one turn of a loop. */
    bool in_asyncio, enters_loop, turns_loop;
    struct label_site label_site;
    /* Its line table could not be read, so it is all on line 0. */
    bool lacks_lines;
    size_t run_count, site_count;
    struct py_line_run *runs;
    /* For each run; 0 until needed. */
    uint32_t *frames;
    struct py_call_site *sites;
};

struct code_copies {
    /* A thread of the process, by which to find files with relative names. */
    pid_t pid;
    /* Replaced ones too: a stack that is being read may still point to them. */
    ARRAY(struct code_copy *) all;
    /* By address, one more than the index. */
    struct map places;
    /* The id of each cell's path, by the hash of its code's file. */
    struct map cells;
    /* Of their tables: now, and when room was last made. */
    size_t bytes, bytes_in_use;
};

/* NULL unless a code object is there. Its contents are compared unless they were since `fresh_ns`.
 */
struct code_copy *copies_find(struct code_copies *copies, struct py_reader *reader,
                              struct sender *sender, uintptr_t address, int64_t fresh_ns);

uint32_t copies_frame(struct code_copy *code, struct sender *sender, int32_t instruction);

void copies_clear(struct code_copies *copies);
