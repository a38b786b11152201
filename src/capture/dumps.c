#include "capture/dumps.h"

#include <stdlib.h>

#include "base/number.h"

#define PIECE_SIZE ((size_t)256 << 10)

const struct process *dumps_process_of(const struct collector *collector, const struct peer *peer)
{
    const struct process *process =
        peer && peer->agent.feed ? profile_process(collector->profile, peer->agent.process) : NULL;
    return process && !process->end_ns ? process : NULL;
}

struct dump_subject dumps_subject_of(const struct peer *peer)
{
    return (struct dump_subject){os_process_of_thread(peer->pid), peer->agent.process,
                                 .has_agent = !peer->adopted};
}

static int compare_subjects(const void *left, const void *right)
{
    return NUMBER_ORDER(((const struct dump_subject *)left)->process,
                        ((const struct dump_subject *)right)->process);
}

static json_t *dump_all(struct collector *collector, bool locals)
{
    struct dump_subject *subjects = alloc_zeroed(collector->peers.capacity + 1, sizeof *subjects);
    json_t *hidden = json_array();
    size_t count = 0;
    for (size_t fd = 0; fd < collector->peers.capacity; fd++) {
        const struct peer *peer = peers_at(collector, fd);
        const struct process *process = dumps_process_of(collector, peer);
        if (process && agent_link_is_visible(&peer->agent, process))
            subjects[count++] = dumps_subject_of(peer);
        else if (process)
            json_array_append_new(hidden, dump_out_of_reach(process));
    }
    qsort(subjects, count, sizeof *subjects, compare_subjects);
    json_t *processes = dump_processes(&(struct dump_request){subjects, count, collector->profile,
                                                              collector->images, .locals = locals});
    json_array_extend(processes, hidden);
    json_decref(hidden);
    free(subjects);
    return processes;
}

void dumps_answer(struct collector *collector, struct peer *viewer,
                  const struct record_control *request)
{
    json_t *processes = dump_all(collector, request->value == 1);
    char *text = json_dumps(processes, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(processes);
    struct span rest = span_of(text ?: "[]");
    while (rest.size) {
        struct span piece = {rest.data, rest.size < PIECE_SIZE ? rest.size : PIECE_SIZE};
        rest = (struct span){rest.data + piece.size, rest.size - piece.size};
        channel_control(&viewer->channel, (struct record_control){.kind = CONTROL_DUMP,
                                                                  .value = !rest.size,
                                                                  .extra = request->extra,
                                                                  .bytes = piece});
    }
    free(text);
}
