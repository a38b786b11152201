/* What differs between CPython versions: where fields lie, and what opcodes do to the stack.
 * The tables in layouts/ are generated; docs/interpreters.md says how to add one. */
#pragma once

#include "base/span.h"

#define PY_ABSENT (-1)

/* Byte offsets unless the name says otherwise. scripts/generate_layout.py defines each. */
struct py_offsets {
    int32_t runtime_interpreters;
    int32_t interp_next, interp_threads, interp_modules, interp_gc, gc_collecting, interp_size;
    int32_t interp_breaker, interp_recursion_limit, interp_debuggable;
    /* Of the interpreter's queue of pending calls, from the interpreter's start. */
    int32_t queue_lock, queue_count, queue_limit, queue_calls, queue_first, queue_next;
    int32_t queue_entry_size;
    int32_t thread_next, thread_interp, thread_handle, thread_tid, thread_status, thread_frame;
    int32_t thread_cframe, thread_chunk, thread_executor, thread_tasks, thread_active_shift;
    int32_t thread_id, thread_contexts, thread_context, thread_breaker;
    int32_t chunk_size, cframe_frame;
    int32_t frame_previous, frame_code, frame_instruction, frame_owner, frame_locals;
    int32_t frame_values, frame_stack_top, frame_copy_index;
    int32_t code_size, code_file, code_name, code_first_line, code_lines, code_handlers;
    int32_t code_bytecode, code_copies, code_locals, code_stack_size, code_body_start, code_flags;
    int32_t code_executors, code_local_names, code_cell_names, code_free_names;
    int32_t object_type, object_count;
    int32_t type_name, type_size, type_dealloc, type_flags, type_base, type_init, type_new;
    int32_t type_call, type_methods, type_members, type_dict_offset, type_shared_keys;
    int32_t bytes_data, tuple_items, code_names;
    int32_t text_length, text_state, text_ascii_data, text_wide_data;
    int32_t text_kind_shift, text_compact_shift, text_ascii_shift;
    int32_t dict_keys, dict_values, keys_count, keys_index_size, keys_kind, keys_indices;
    int32_t values_items, set_mask, set_table, weakref_target;
    int32_t generator_frame, generator_state, state_suspended, state_awaiting;
};

enum py_opcode_role {
    /* Not an opcode, or one that hides the real instruction, as line tracing does. */
    OPCODE_UNKNOWN,
    OPCODE_PLAIN,
    /* Never goes on to the next instruction. */
    OPCODE_LAST,
    OPCODE_PREFIX,
    OPCODE_CALL,
    OPCODE_PRECALL,
    OPCODE_UNPACK_AROUND,
};

enum py_jump {
    JUMP_NONE,
    JUMP_ABSOLUTE,
    JUMP_FORWARD,
    JUMP_BACKWARD,
};

/* How an opcode loads the one of co_names that its argument, or that shifted by a bit, picks. */
enum py_opcode_name {
    NAME_VARIABLE = 1 << 0,
    NAME_ATTRIBUTE = 1 << 1,
    NAME_SHIFTED = 1 << 2,
};

/* The stack grows by effect + per_argument * argument + per_flag * popcount(argument & flags),
 * and by jump_effect more when the jump is taken. */
struct py_opcode {
    uint8_t role, jump, caches, flags, name;
    int8_t effect, per_argument, per_flag, jump_effect;
};

struct py_layout {
    int minor;
    bool free_threaded;
    struct py_offsets offsets;
    /* For each field that _Py_DebugOffsets publishes, where it does so; otherwise 0. */
    struct py_offsets published;
    struct py_opcode opcodes[256];
};

#define PY_SUPPORTED_VERSIONS "CPython 3.9 to 3.15 and free-threaded 3.14"

/* NULL for a version with no table. */
const struct py_layout *py_layout_find(int major, int minor, bool free_threaded);
