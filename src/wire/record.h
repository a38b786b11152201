/* The stream's records; docs/stream.md describes their encoding.
 *
 * Every field is a uint64_t or a span, and is listed in fields.h. The numbers of types, the values
 * of enums and the order of fields are part of the stream: only append.
 *
 * Ids belong to one stream, start at 1, and are defined before use; 0 means none. Defining an id
 * again gives it a new meaning from there on. Times are the sender's monotonic clock. */
#pragma once

#include "base/span.h"

#define WIRE_VERSION 1

enum record_type {
    RECORD_HELLO = 1,
    RECORD_STRING = 2,
    RECORD_FRAME = 3,
    RECORD_STACK = 4,
    RECORD_PROCESS = 5,
    RECORD_THREAD = 6,
    RECORD_DELTA = 7,
    RECORD_STATUS = 8,
    RECORD_NOTICE = 9,
    RECORD_EXIT = 10,
    RECORD_TASKS = 11,
    RECORD_LOOP_BLOCK = 12,
    /* From an agent to its collector only. */
    RECORD_MODULE = 13,
    RECORD_NATIVE_SAMPLE = 14,
    /* From a collector to an agent: end this run. No fields. */
    RECORD_STOP = 15,
    /* From a collector, and from an agent for a notebook's cell. */
    RECORD_SOURCE = 16,
    /* From a collector only. */
    RECORD_OUTPUT = 17,
    RECORD_RUN = 18,
    RECORD_PEAKS = 19,
    /* Among a collector, its viewers and the keeper of the program's pty. A recording has only the
     * two that mark its ends. */
    RECORD_CONTROL = 20,
    /* From a collector only. */
    RECORD_GPU = 21,
    /* From an agent only. */
    RECORD_BLOCK_TYPE = 22,
    /* From a collector only. */
    RECORD_LEAK = 23,
    RECORD_EVENT = 24,
    /* From an agent only. */
    RECORD_GPU_OOM = 25,
    /* From a collector only: a struct record_leak of device memory. It has a type of its own so
     * that no older reader takes it for the host's. */
    RECORD_GPU_LEAK = 26,
};

enum role {
    ROLE_AGENT = 1,
    ROLE_COLLECTOR = 2,
    ROLE_VIEWER = 3,
    ROLE_KEEPER = 4,
};

/* The first record in each direction. */
struct record_hello {
    uint64_t role;
    /* One instant on the sender's monotonic clock and on the calendar. */
    uint64_t clock_ns, unix_ns;
    struct span host;
};

struct record_string {
    uint64_t id;
    struct span text;
};

enum frame_kind {
    /* `file` is absolute or in angle brackets. `function` is qualified from CPython 3.11. */
    FRAME_PYTHON = 0,
    /* `file` is the library, `function` its demangled symbol. */
    FRAME_NATIVE = 1,
    /* Not code: `file` and `function` are one of the MARKER names and `line` is 0. */
    FRAME_MARKER = 2,
    /* `file` is DEVICE_FILE, and `function` a GPU kernel or a name in angle brackets. */
    FRAME_DEVICE = 3,
    /* Not code: what the frames below it work for. `file` is one of label.h's kinds, `function` the
     * name and `line` 0. It is never a root, so a reader that takes it for native code charges the
     * same lines. */
    FRAME_LABEL = 4,
};

#define DEVICE_FILE "<GPU>"

/* Roots, for CPU time with no Python frame: of other threads, and of the interpreter's own. */
#define MARKER_NATIVE_THREADS "<native threads>"
#define MARKER_INTERPRETER "<interpreter>"
/* A leaf, under the line that set off the collection. */
#define MARKER_GC "<garbage collection>"
/* In place of frames that were left out, or that could not be read. */
#define MARKER_OMITTED "<frames omitted>"
/* From a collector: in place of generated code, once there has been too much of it. */
#define MARKER_GENERATED "<generated code>"

/* Whether a frame is "your code" by default. That depends on the process's command, so the
 * collector decides; an agent leaves it 0. */
enum frame_origin {
    ORIGIN_UNDECIDED = 0,
    ORIGIN_PROGRAM = 1,
    ORIGIN_LIBRARY = 2,
};

struct record_frame {
    uint64_t id, kind;
    /* String ids. */
    uint64_t file, function;
    uint64_t line, first_line;
    uint64_t origin;
    /* From an agent: what the file's text must agree with to be shown. See evidence.h. */
    struct span evidence;
};

/* A stack is its caller's stack (0 for a root) and one more frame. */
struct record_stack {
    uint64_t id, parent, frame;
};

enum measured {
    MEASURED_TIME = 1 << 0,
    MEASURED_MEMORY = 1 << 1,
    MEASURED_COPY = 1 << 2,
    MEASURED_GPU = 1 << 3,
    /* Absent on free-threaded builds. */
    MEASURED_GIL = 1 << 4,
    MEASURED_TASKS = 1 << 5,
    /* This and MEASURED_GPU also follow from a status, since CUDA starts after its process. */
    MEASURED_GPU_COPY = 1 << 6,
    /* Absent where the kernel does not show which pages are resident. */
    MEASURED_RESIDENT = 1 << 7,
    /* These follow from a status, as MEASURED_GPU does. */
    MEASURED_GPU_MEMORY = 1 << 8,
    MEASURED_GPU_IDLE = 1 << 9,
    /* From a collector only: it has run out of device memory, so there is METRIC_GPU_AT_OOM. */
    MEASURED_GPU_OOM = 1 << 10,
};

/* One program image: exec starts another, with the same pid. */
struct record_process {
    uint64_t id;
    /* Random. A key seen on an earlier connection resumes that process, whose live bytes then
     * start again from zero and are restated by its next delta. */
    uint64_t key;
    uint64_t pid, ppid, start_ns;
    /* Bits of enum measured; 0 for an interpreter that is left alone. */
    uint64_t measured;
    /* Words, each ended by a NUL. */
    struct span command;
    /* `python` is as "3.13.0", or "3.14.0t" when free-threaded. */
    struct span python, executable, directory;
    /* Empty: the host of the stream's hello. */
    struct span host;
    /* How long it had run by `start_ns`, if it was there before watching began; otherwise 0. */
    uint64_t age_ns;
};

/* Thread ids belong to their process. These two are never defined by a record. */
#define THREAD_NONE 0
#define THREAD_SHORT_LIVED 1

enum thread_state {
    THREAD_RUNNING = 0,
    THREAD_WAIT_IO = 1,
    THREAD_WAIT_SLEEP = 2,
    THREAD_WAIT_LOCK = 3,
    THREAD_WAIT_GIL = 4,
    THREAD_RUNNABLE = 5,
    THREAD_ENDED = 6,
};

/* Sent again, with the same id, when the name or the state changes. Ids are never reused. */
struct record_thread {
    uint64_t process, id, tid, state;
    struct span name;
};

/* Costs over an interval. A large one is split into several records with the same times, and a
 * stack may appear more than once. */
struct record_delta {
    uint64_t process, end_ns, duration_ns;
    /* Read with delta_read. */
    struct span entries;
};

enum status_flag {
    STATUS_SIGNAL_FREE = 1 << 0,
    STATUS_JIT = 1 << 1,
    /* Under load, the agent samples less often than it was asked to. */
    STATUS_RATE_LOWERED = 1 << 2,
    /* The user wants the GPU left alone. */
    STATUS_GPU_OFF = 1 << 3,
    /* Launches have been traced; they cannot be now. Both hold once another profiler takes over. */
    STATUS_GPU_TRACED = 1 << 4,
    STATUS_GPU_UNTRACED = 1 << 5,
    /* From a collector only: some of the GPU time is its estimate. */
    STATUS_GPU_ESTIMATED = 1 << 6,
    /* From a collector only: later samples may yet make up for `unattributed_ns`. */
    STATUS_MAY_BE_LAG = 1 << 7,
    /* Device memory has been followed. */
    STATUS_GPU_MEMORY = 1 << 8,
    /* METRIC_GPU_WAIT, METRIC_GPU_IDLE and METRIC_GPU_BUSY have been measured. */
    STATUS_GPU_IDLE = 1 << 9,
    /* For some of the run, only a share of the launches was traced, and scaled. */
    STATUS_GPU_SCALED = 1 << 10,
};

/* Why CPU time is on no line. */
enum unattributed_cause {
    CAUSE_UNKNOWN = 0,
    CAUSE_DROPPED_SAMPLES = 1,
    CAUSE_RATE_LOWERED = 2,
    CAUSE_SIGNAL_FREE = 3,
    /* The process ended without an EXIT of its own. */
    CAUSE_CUT_SHORT = 4,
    CAUSE_STOPPED_WATCHING = 5,
    CAUSE_COUNT
};

/* The state of a process and its agent. Counters run from the start of the process. */
struct record_status {
    uint64_t process, time_ns, flags, rate_hz, rss_bytes, threads;
    /* CPU time that the agent itself used. */
    uint64_t overhead_ns;
    uint64_t samples, dropped_samples;
    /* The kernel's count of the CPU time that the deltas so far should add up to: the process's
     * since watching began, less that of the agent's own threads. 0 if unknown. */
    uint64_t cpu_ns;
    /* From a collector only: the part of that which no delta holds, and why. */
    uint64_t unattributed_ns, unattributed_cause;
    /* The command line as `ps` shows it now. Empty when there is no news of it. */
    struct span title;
    /* The kernel's high-water mark of `rss_bytes`; 0 if unknown. */
    uint64_t rss_peak_bytes;
    /* With MEASURED_RESIDENT, parts of `rss_bytes` that are on no line and do not overlap: pages
     * that another process had first; the interpreter's, its libraries' and the agent's; and those
     * that an allocator keeps. */
    uint64_t shared_bytes, library_bytes, kept_bytes;
    /* From a collector only: the lowest memory limit of its cgroup and those above, or 0; and a
     * number that is the same for the processes that share that limit, or 0 if it is unknown. */
    uint64_t limit_bytes, limit_group;
    /* Device memory that PyTorch's allocator has reserved and no block uses. */
    uint64_t gpu_spare_bytes;
    /* With STATUS_GPU_SCALED: how much of the time since CUDA started was traced, in millionths. */
    uint64_t gpu_traced_ppm;
};

enum notice_kind {
    NOTICE_INFO = 0,
    /* Some figures are missing or less exact. */
    NOTICE_WARNING = 1,
    /* This process is not profiled, as with an unsupported Python. */
    NOTICE_ERROR = 2,
};

/* One line for the user, with the cause and the way out. */
struct record_notice {
    uint64_t process, kind;
    struct span text;
};

enum fate {
    FATE_UNKNOWN = 0,
    /* It exited, became another program, or ran on unwatched. */
    FATE_NOT_KILLED = 1,
    FATE_KILLED = 2,
};

/* Whether it was the kernel's OOM killer. */
enum oom {
    OOM_UNKNOWN = 0,
    OOM_NO = 1,
    OOM_YES = 2,
};

/* An agent says this after its last delta; for one that is killed, the collector does. */
struct record_exit {
    uint64_t process, time_ns;
    /* From a collector only, which repeats the record if it learns these later. `signal` is 0 if
     * unknown. */
    uint64_t fate, signal, oom;
};

/* All suspended asyncio tasks of a process, in place of its previous list. */
struct record_tasks {
    uint64_t process, time_ns;
    /* Pairs of varints: the stack that tasks await on, and how many do. */
    struct span groups;
};

/* One callback held an event loop. Sent again with the same start while it lasts. */
struct record_loop_block {
    uint64_t process, thread, stack, start_ns, duration_ns;
    /* From a collector: earlier blocks on this stack that it no longer keeps apart. */
    uint64_t earlier_count, earlier_total_ns, earlier_longest_ns;
};

enum module_role {
    MODULE_FOREIGN = 0,
    MODULE_INTERPRETER = 1,
    /* libc, libm, the loader, the vDSO, the allocator: they work for whoever calls them. */
    MODULE_RUNTIME = 2,
    /* Left out of stacks. */
    MODULE_AGENT = 3,
};

/* An executable mapping, as in /proc/PID/maps. It replaces any that it overlaps. */
struct record_module {
    uint64_t process, start, end, file_offset, inode, role;
    struct span path;
};

/* The order of the 8-byte registers in a native sample. */
enum sample_register {
    REGISTER_PC,
    REGISTER_SP,
    /* rbp, or x29. */
    REGISTER_FRAME,
    /* rbx, or x30. */
    REGISTER_EXTRA,
    REGISTER_COUNT
};

/* One CPU sample, left out of the deltas so that the collector can unwind it. The collector puts
 * the C frames under `stack` and charges `entry` there. Its METRIC_PYTHON becomes METRIC_NATIVE if
 * one of those frames is in a foreign module. */
struct record_native_sample {
    uint64_t process, time_ns;
    /* The extent of the interpreter's evaluation function, where unwinding stops. */
    uint64_t eval_start, eval_end;
    /* One delta entry, which names the stack and the thread. */
    struct span entry;
    struct span registers;
    /* The thread's stack from REGISTER_SP upwards. Unwinding also stops where it ends. */
    struct span memory;
};

enum source_state {
    SOURCE_PRESENT = 0,
    SOURCE_MISSING = 1,
    /* Changed on disk after the program started, so lines may not match. */
    SOURCE_EDITED = 2,
    SOURCE_TOO_LARGE = 3,
};

/* A file's bytes, as they are on disk. */
struct record_source {
    uint64_t file, state;
    struct span text;
};

/* What the program wrote to its terminal. */
struct record_output {
    uint64_t time_ns;
    struct span bytes;
};

/* The launched command as a whole. Sent again when it ends. */
struct record_run {
    uint64_t pid, start_ns;
    /* 0 while it runs. */
    uint64_t end_ns;
    /* As from waitpid. */
    uint64_t wait_status;
    struct span command;
};

/* The highest that live, resident and device bytes have been, which sums cannot tell. */
struct record_peaks {
    /* Of all processes together. */
    uint64_t total;
    /* Which lines were charged; a reader that charges others ignores `lines`. */
    struct span scope;
    /* Pairs of varints: a frame, and the peak of its line. */
    struct span lines;
    /* The same two for METRIC_RESIDENT. */
    uint64_t resident_total;
    struct span resident_lines;
    /* The highest that the tree's RSS is known to have been; 0 without MEASURED_RESIDENT. */
    uint64_t rss_peak_bytes;
    /* The sample that METRIC_AT_PEAK describes: its time, the tree's RSS, and parts of that. */
    uint64_t time_ns, rss_bytes, lines_bytes, library_bytes, kept_bytes;
    /* As `total` and `lines`, for METRIC_GPU_LIVE. */
    uint64_t gpu_total;
    struct span gpu_lines;
};

enum control_kind {
    /* From a viewer, for the keeper. Type `bytes`; resize to `value` rows and `extra` columns; send
     * signal `value`; end the program, gently at first. */
    CONTROL_TYPE = 1,
    CONTROL_RESIZE = 2,
    CONTROL_SIGNAL = 3,
    CONTROL_END_PROGRAM = 4,
    /* From a viewer: stop all agents for good. */
    CONTROL_STOP_WATCHING = 5,
    /* From a viewer that means to come back, even if the program has ended by then. */
    CONTROL_DETACH = 6,
    /* From a viewer. The collector repeats it once it has sent all that it knew. */
    CONTROL_SYNC = 7,
    /* From a collector: `value` has bits of enum collector_state. With an `extra`, it is repeated
     * after about that many nanoseconds, so that silence means trouble. */
    CONTROL_STATE = 8,
    /* In a recording: after its HELLO, and as its last record. One that has the first without the
     * second was cut short. Early recordings have neither. A file that goes on from another has a
     * time as `value`: the deltas of one microsecond that end then restate the memory held. */
    CONTROL_RECORDING_BEGINS = 9,
    CONTROL_RECORDING_ENDS = 10,
    /* From a viewer: dump the threads, with their locals if `value` is 1. From a collector: `bytes`
     * is a piece of the JSON array of processes, and the last if `value` is 1. An answer repeats
     * its request's `extra`. */
    CONTROL_DUMP = 11,
    /* To pytop-push: the costs since the last of these are those of the interval from `value` to
     * `extra`, in nanoseconds since 1970. */
    CONTROL_PUSH = 12,
};

enum collector_state {
    /* A program runs on a keeper's pty. */
    STATE_HAS_PROGRAM = 1 << 0,
    /* No more costs are to come. */
    STATE_FINISHED = 1 << 1,
};

struct record_control {
    uint64_t kind, value, extra;
    struct span bytes;
};

enum gpu_flag {
    /* Without this, the process has left the device. */
    GPU_PRESENT = 1 << 0,
    /* The driver lists the process. Without this, only the whole device is known. */
    GPU_IN_USE = 1 << 1,
    /* Which figures are known. */
    GPU_HAS_BUSY = 1 << 2,
    GPU_HAS_BYTES = 1 << 3,
    GPU_HAS_OWN_BUSY = 1 << 4,
    GPU_HAS_OWN_BYTES = 1 << 5,
};

#define GPU_UNNUMBERED (UINT64_C(1) << 31)

/* A device as a whole and one process's part in it, in place of their previous reading. */
struct record_gpu {
    /* `device` is NVML's index or, from GPU_UNNUMBERED up, any number of its own on that host. */
    uint64_t process, device, flags;
    uint64_t busy_percent, used_bytes, total_bytes;
    uint64_t own_busy_percent, own_bytes;
    struct span name;
};

/* A request for device memory failed. The deltas before it end at that moment. */
struct record_gpu_oom {
    /* `stack` is the one that asked. */
    uint64_t process, time_ns, stack;
    /* `spare_bytes` is as in a status. */
    uint64_t wanted_bytes, spare_bytes;
};

/* In place of a type's name: a block from Python's allocator that is not known to be an object,
 * such as a list's items; and memory from anywhere else. */
#define TYPE_NAME_UNKNOWN "<unknown>"
#define TYPE_NAME_NATIVE "<native>"

enum type_change {
    TYPE_HELD = 0,
    TYPE_FREED = 1,
    /* Forget all that were held. The fields after `change` are empty. */
    TYPE_RESET = 2,
};

/* A sampled block that has survived for a moment, or the end of one that was told of. */
struct record_block_type {
    uint64_t process, change, stack;
    /* Its own size, and the bytes that it stands for. */
    uint64_t size, bytes;
    struct span name;
};

/* The most pressing first. */
enum leak_state {
    LEAK_GROWING = 0,
    LEAK_PROCESS_ENDED = 1,
    LEAK_STOPPED = 2,
};

/* A leak, in place of what was said of that line and process before. */
struct record_leak {
    /* As in a PEAKS record. */
    struct span scope;
    /* One of its line's. 0 takes back all leaks of the scope; those that remain follow. */
    uint64_t frame;
    uint64_t process, pid, state, likelihood_ppm, bytes_per_s;
    uint64_t span_ns, grown_bytes, blocks_born, blocks_freed;
    /* Triples of varints: the string id of a type's name, a count or 0, and bytes. */
    struct span types;
    /* When it began; 0 if unknown. */
    uint64_t start_ns;
};

enum event_kind {
    /* No event: it says that this stream states them, so its reader need not look for jumps. */
    EVENT_NONE = 0,
    EVENT_CPU_JUMP = 1,
    EVENT_MEMORY_JUMP = 2,
    EVENT_DEADLOCK = 3,
    EVENT_STUCK_IN_C = 4,
    /* A time that a recorder has missed. */
    EVENT_GAP = 5,
    /* A request for `size` bytes of device memory failed. */
    EVENT_GPU_OOM = 6,
    EVENT_KIND_COUNT
};

/* In place of the event with the same process, kind and start. */
struct record_event {
    /* `process` is 0 for the whole run, and `end_ns` while it lasts. */
    uint64_t process, kind, start_ns, end_ns;
    /* Of the line that it is about, or 0. */
    uint64_t frame;
    /* Ranks it among its kind: nanoseconds, or bytes for memory. */
    uint64_t size;
    struct span text;
};

struct record {
    uint64_t type;
    union {
        struct record_hello hello;
        struct record_string string;
        struct record_frame frame;
        struct record_stack stack;
        struct record_process process;
        struct record_thread thread;
        struct record_delta delta;
        struct record_status status;
        struct record_notice notice;
        struct record_exit exit;
        struct record_tasks tasks;
        struct record_loop_block loop_block;
        struct record_module module;
        struct record_native_sample native_sample;
        struct record_source source;
        struct record_output output;
        struct record_run run;
        struct record_peaks peaks;
        struct record_control control;
        struct record_gpu gpu;
        struct record_block_type block_type;
        struct record_leak leak;
        struct record_event event;
        struct record_gpu_oom gpu_oom;
    };
};
