/* Has another process's interpreter run a short script between two bytecodes, as it runs a signal
 * handler. The process is never stopped. docs/late.md has the method and its risks. */
#pragma once

#include "remote/remote.h"

#define MAX_SCRIPT_SIZE 768

struct pending_call {
    pid_t pid, inner_pid;
    struct remote remote;
    /* For writing. */
    int memory;
    uintptr_t interpreter, function, script;
    /* A function that gives 0 for any script. */
    uintptr_t nothing;
    int64_t sent_ns;
    /* The id of the newest thread state at that time. */
    uint64_t last_thread;
};

/* Changes nothing. Call pending_call_close whatever the result. */
bool pending_call_open(struct pending_call *call, pid_t pid, struct error *refusal);

/* The script must begin with "try:". */
bool pending_call_send(struct pending_call *call, const char *script, struct error *refusal);

/* Call every few milliseconds. False once the interpreter has taken the call. */
bool pending_call_nudge(struct pending_call *call);

/* A call that still waits will do nothing. */
void pending_call_close(struct pending_call *call);
