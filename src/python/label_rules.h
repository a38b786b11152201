/* Which frames of which frameworks name the work that is done under them. */
#pragma once

#include "base/span.h"
#include "wire/label.h"

#define MAX_LABEL_PATHS 3

/* All but the first three are for endpoints. */
enum label_role {
    RULE_NAME,
    /* The name follows that of the local's class. */
    RULE_METHOD_NAME,
    /* The path leads to the number of a notebook's prompt. */
    RULE_PROMPT,
    /* The name goes before what frames further in have given, as a mount's does. */
    RULE_PART_OF_NAME,
    /* The local is a task, or a future that one awaits. The thread works for that task. */
    RULE_WORKS_FOR_TASK,
    RULE_WORKS_FOR_FUTURE,
    /* Another task or thread carries the label while this frame is suspended; or while it is on a
     * thread's stack. So a request's time is counted once. */
    RULE_AWAITS_HELPER,
    RULE_WAITS_FOR_HELPER,
    /* A server's frame, which gives no name and only tells requests apart. */
    RULE_SERVES,
};

struct label_rule {
    enum label_kind kind;
    enum label_role role;
    /* The end of the code's file name, and its qualified name. */
    const char *file, *function;
    /* A name that the code uses. Before 3.11 only that tells apart the methods of one name. */
    const char *uses;
    /* The first path from the local that leads to a str gives the name; with none, the local is
     * that. A path is attributes, dict keys and tuple indexes with dots between. */
    const char *local, *paths[MAX_LABEL_PATHS];
    /* There is no name if this path leads anywhere. */
    const char *unless;
    /* The local that all frames of one request share, if it is not `local`. */
    const char *request;
    /* A local, and a path from it, to a str or a time that is different for each call. */
    const char *call, *call_path;
};

extern const struct label_rule label_rules[];
extern const size_t label_rule_count;
