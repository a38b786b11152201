/* The kinds of label. On the stream, a label's frame has its kind in angle brackets as its file. */
#pragma once

#define LABEL_KINDS(X)                                                                             \
    X(LABEL_ENDPOINT, "endpoint")                                                                  \
    X(LABEL_JOB, "job")                                                                            \
    X(LABEL_TEST, "test")                                                                          \
    X(LABEL_TEMPLATE, "template")                                                                  \
    X(LABEL_IMPORT, "import")                                                                      \
    X(LABEL_CELL, "cell")                                                                          \
    X(LABEL_REGION, "region")

enum label_kind {
#define LABEL_ENUM(id, name) id,
    LABEL_KINDS(LABEL_ENUM)
#undef LABEL_ENUM
    LABEL_KIND_COUNT
};

/* The name that stands for all labels of a kind that there was no room for. */
#define LABEL_OTHERS "<others>"

static inline const char *label_file(enum label_kind kind)
{
#define LABEL_FILE(id, name) [id] = "<" name ">",
    static const char *const files[] = {LABEL_KINDS(LABEL_FILE)};
#undef LABEL_FILE
    return files[kind];
}
