/* The fields of each record, in their order on the wire: only append. The compiler finds their
 * places and types, and refuses a list that is not all of its struct. */
#pragma once

/* clang-format off */
#define LEAK_FIELDS(F)                                                                             \
    F(leak.scope) F(leak.frame) F(leak.process) F(leak.pid) F(leak.state) F(leak.likelihood_ppm)   \
    F(leak.bytes_per_s) F(leak.span_ns) F(leak.grown_bytes) F(leak.blocks_born)                    \
    F(leak.blocks_freed) F(leak.types) F(leak.start_ns)

#define RECORDS(RECORD, F)                                                                         \
    RECORD(RECORD_HELLO, hello, F(hello.role) F(hello.clock_ns) F(hello.unix_ns) F(hello.host))    \
    RECORD(RECORD_STRING, string, F(string.id) F(string.text))                                     \
    RECORD(RECORD_FRAME, frame, F(frame.id) F(frame.kind) F(frame.file) F(frame.function)          \
           F(frame.line) F(frame.first_line) F(frame.origin) F(frame.evidence))                    \
    RECORD(RECORD_STACK, stack, F(stack.id) F(stack.parent) F(stack.frame))                        \
    RECORD(RECORD_PROCESS, process, F(process.id) F(process.key) F(process.pid) F(process.ppid)    \
           F(process.start_ns) F(process.measured) F(process.command) F(process.python)            \
           F(process.executable) F(process.directory) F(process.host) F(process.age_ns))           \
    RECORD(RECORD_THREAD, thread, F(thread.process) F(thread.id) F(thread.tid) F(thread.state)     \
           F(thread.name))                                                                         \
    RECORD(RECORD_DELTA, delta, F(delta.process) F(delta.end_ns) F(delta.duration_ns)              \
           F(delta.entries))                                                                       \
    RECORD(RECORD_STATUS, status, F(status.process) F(status.time_ns) F(status.flags)              \
           F(status.rate_hz) F(status.rss_bytes) F(status.threads) F(status.overhead_ns)           \
           F(status.samples) F(status.dropped_samples) F(status.cpu_ns) F(status.unattributed_ns)  \
           F(status.unattributed_cause) F(status.title) F(status.rss_peak_bytes)                   \
           F(status.shared_bytes) F(status.library_bytes) F(status.kept_bytes)                     \
           F(status.limit_bytes) F(status.limit_group) F(status.gpu_spare_bytes)                   \
           F(status.gpu_traced_ppm))                                                               \
    RECORD(RECORD_NOTICE, notice, F(notice.process) F(notice.kind) F(notice.text))                 \
    RECORD(RECORD_EXIT, exit, F(exit.process) F(exit.time_ns) F(exit.fate) F(exit.signal)          \
           F(exit.oom))                                                                            \
    RECORD(RECORD_TASKS, tasks, F(tasks.process) F(tasks.time_ns) F(tasks.groups))                 \
    RECORD(RECORD_LOOP_BLOCK, loop_block, F(loop_block.process) F(loop_block.thread)               \
           F(loop_block.stack) F(loop_block.start_ns) F(loop_block.duration_ns)                    \
           F(loop_block.earlier_count) F(loop_block.earlier_total_ns)                              \
           F(loop_block.earlier_longest_ns))                                                       \
    RECORD(RECORD_MODULE, module, F(module.process) F(module.start) F(module.end)                  \
           F(module.file_offset) F(module.inode) F(module.role) F(module.path))                    \
    RECORD(RECORD_NATIVE_SAMPLE, native_sample, F(native_sample.process) F(native_sample.time_ns)  \
           F(native_sample.eval_start) F(native_sample.eval_end) F(native_sample.entry)            \
           F(native_sample.registers) F(native_sample.memory))                                     \
    RECORD(RECORD_SOURCE, source, F(source.file) F(source.state) F(source.text))                   \
    RECORD(RECORD_OUTPUT, output, F(output.time_ns) F(output.bytes))                               \
    RECORD(RECORD_RUN, run, F(run.pid) F(run.start_ns) F(run.end_ns) F(run.wait_status)            \
           F(run.command))                                                                         \
    RECORD(RECORD_PEAKS, peaks, F(peaks.total) F(peaks.scope) F(peaks.lines)                       \
           F(peaks.resident_total) F(peaks.resident_lines) F(peaks.rss_peak_bytes)                 \
           F(peaks.time_ns) F(peaks.rss_bytes) F(peaks.lines_bytes) F(peaks.library_bytes)         \
           F(peaks.kept_bytes) F(peaks.gpu_total) F(peaks.gpu_lines))                              \
    RECORD(RECORD_CONTROL, control, F(control.kind) F(control.value) F(control.extra)              \
           F(control.bytes))                                                                       \
    RECORD(RECORD_BLOCK_TYPE, block_type, F(block_type.process) F(block_type.change)               \
           F(block_type.stack) F(block_type.size) F(block_type.bytes) F(block_type.name))          \
    RECORD(RECORD_LEAK, leak, LEAK_FIELDS(F))                                                      \
    RECORD(RECORD_GPU_LEAK, leak, LEAK_FIELDS(F))                                                  \
    RECORD(RECORD_EVENT, event, F(event.process) F(event.kind) F(event.start_ns) F(event.end_ns)   \
           F(event.frame) F(event.size) F(event.text))                                             \
    RECORD(RECORD_GPU_OOM, gpu_oom, F(gpu_oom.process) F(gpu_oom.time_ns) F(gpu_oom.stack)         \
           F(gpu_oom.wanted_bytes) F(gpu_oom.spare_bytes))                                         \
    RECORD(RECORD_GPU, gpu, F(gpu.process) F(gpu.device) F(gpu.flags) F(gpu.busy_percent)          \
           F(gpu.used_bytes) F(gpu.total_bytes) F(gpu.own_busy_percent) F(gpu.own_bytes)           \
           F(gpu.name))
/* clang-format on */
