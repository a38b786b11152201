/* Fills a profile from the agents on a socket, and passes it on to the viewers there. */
#pragma once

#include "capture/socket.h"
#include "profile/model/profile.h"

#define COLLECTOR_TITLE "pytop-collector"

struct collector;
struct pusher;
struct recorder;

/* Takes over `listener`. */
struct collector *collector_new(struct profile *profile, struct listener *listener);

/* Has it keep up a recorder of its profile, which may be NULL, and finish that as it ends. */
void collector_set_recorder(struct collector *collector, struct recorder *recorder);

/* The same for a pusher. */
void collector_set_pusher(struct collector *collector, struct pusher *pusher);

/* Tells viewers the rest and agents to stop, and removes the socket. */
void collector_free(struct collector *collector);

/* Readable whenever collector_pump has work, which is a few times a second at least. */
int collector_fd(const struct collector *collector);
void collector_pump(struct collector *collector);

/* Takes in all that agents have sent so far. */
void collector_drain(struct collector *collector);

/* The launched command: at its start and at its end. A keeper reports these itself. */
void collector_set_run(struct collector *collector, const struct record_run *run);
void collector_adopt_keeper(struct collector *collector, int fd, pid_t pid);

/* An agent's connection that did not come through the socket. It speaks for process `pid`, whose
 * code was loaded from `started_ns` on. */
void collector_adopt_agent(struct collector *collector, int fd, pid_t pid, int64_t started_ns);

/* The same for one that the process itself made. An untrusted caller may only be an agent. */
void collector_accept_agent(struct collector *collector, int fd, struct caller caller,
                            int64_t started_ns);

/* Whether an agent inside that process is connected. */
bool collector_has_agent(const struct collector *collector, pid_t pid);

/* Freezes the profile, and stops every agent, present and future. */
void collector_stop_watching(struct collector *collector);

/* Whether an agent is connected, or a process of the command's is left that might yet bring one. */
bool collector_expects_agents(const struct collector *collector);

/* For a background process with every signal blocked: pumps until a little after the program, the
 * last agent and the last viewer have gone, or until SIGTERM; then exits. */
_Noreturn void collector_serve(struct collector *collector);
