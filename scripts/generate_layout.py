"""Write src/python/layouts/ for the CPython that runs this script, from its own headers.

Usage: python3.N scripts/generate_layout.py [DIRECTORY]
"""

from __future__ import annotations

import dis
import opcode
import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

MINOR = sys.version_info.minor
FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
NAME = f"cpython_3_{MINOR}{'t' if FREE_THREADED else ''}"
ABSENT = "PY_ABSENT"

HEADERS = {
    9: ["frameobject.h", "internal/pycore_runtime.h", "internal/pycore_interp.h"],
    11: ["internal/pycore_frame.h", "internal/pycore_dict.h", "internal/pycore_moduleobject.h"],
    13: ["internal/pycore_tstate.h"],
    14: ["internal/pycore_interpframe_structs.h"],
}

THREAD, FRAME, CODE = "PyThreadState", "_PyInterpreterFrame", "PyCodeObject"
INTERP, TYPE = "PyInterpreterState", "PyTypeObject"


def at(struct: str, member: str) -> str:
    return f"offsetof({struct}, {member})"


# For each field of struct py_offsets: the C expression that holds from each minor version on.
OFFSETS: dict[str, dict[int, str]] = {
    "runtime_interpreters": {9: at("_PyRuntimeState", "interpreters.head")},
    "interp_next": {9: at(INTERP, "next")},
    "interp_threads": {9: at(INTERP, "tstate_head"), 11: at(INTERP, "threads.head")},
    "interp_modules": {9: at(INTERP, "modules"), 12: at(INTERP, "imports.modules")},
    "interp_gc": {9: at(INTERP, "gc")},
    "gc_collecting": {9: at("struct _gc_runtime_state", "collecting")},
    "interp_size": {14: "sizeof(PyInterpreterState)"},
    "interp_breaker": {9: at(INTERP, "ceval.eval_breaker"), 13: ABSENT},
    "interp_recursion_limit": {9: at(INTERP, "ceval.recursion_limit")},
    "interp_debuggable": {14: at(INTERP, "config.remote_debug")},
    "queue_lock": {9: at(INTERP, "ceval.pending.lock"), 13: ABSENT},
    "queue_count": {
        9: at(INTERP, "ceval.pending.calls_to_do"),
        13: at(INTERP, "ceval.pending.npending"),
    },
    "queue_limit": {13: at(INTERP, "ceval.pending.max")},
    "queue_calls": {9: at(INTERP, "ceval.pending.calls")},
    "queue_entry_size": {9: "sizeof ((PyInterpreterState *)0)->ceval.pending.calls[0]"},
    "queue_first": {9: at(INTERP, "ceval.pending.first")},
    "queue_next": {9: at(INTERP, "ceval.pending.last"), 13: at(INTERP, "ceval.pending.next")},
    "thread_next": {9: at(THREAD, "next")},
    "thread_interp": {9: at(THREAD, "interp")},
    "thread_handle": {9: at(THREAD, "thread_id")},
    "thread_tid": {11: at(THREAD, "native_thread_id")},
    "thread_status": {12: at(THREAD, "_status")},
    "thread_frame": {9: at(THREAD, "frame"), 11: ABSENT, 13: at(THREAD, "current_frame")},
    "thread_cframe": {10: at(THREAD, "cframe"), 13: ABSENT},
    "thread_chunk": {11: at(THREAD, "datastack_chunk")},
    "thread_id": {9: at(THREAD, "id")},
    "thread_contexts": {9: at(THREAD, "context_ver")},
    "thread_context": {9: at(THREAD, "context")},
    "thread_breaker": {13: at(THREAD, "eval_breaker")},
    "thread_executor": {14: at(THREAD, "current_executor")},
    "thread_tasks": {14: at("_PyThreadStateImpl", "asyncio_tasks_head")},
    "chunk_size": {11: at("_PyStackChunk", "size")},
    "cframe_frame": {11: at("_PyCFrame", "current_frame"), 13: ABSENT},
    "frame_previous": {9: at("PyFrameObject", "f_back"), 11: at(FRAME, "previous")},
    "frame_code": {
        9: at("PyFrameObject", "f_code"),
        11: at(FRAME, "f_code"),
        13: at(FRAME, "f_executable"),
    },
    "frame_instruction": {
        9: at("PyFrameObject", "f_lasti"),
        11: at(FRAME, "prev_instr"),
        13: at(FRAME, "instr_ptr"),
    },
    "frame_owner": {11: at(FRAME, "owner")},
    "frame_locals": {9: at("PyFrameObject", "f_localsplus"), 11: at(FRAME, "localsplus")},
    "frame_values": {9: at("PyFrameObject", "f_valuestack"), 11: ABSENT},
    "frame_stack_top": {
        9: at("PyFrameObject", "f_stacktop"),
        10: at("PyFrameObject", "f_stackdepth"),
        11: at(FRAME, "stacktop"),
        14: at(FRAME, "stackpointer"),
    },
    "frame_copy_index": {14: at(FRAME, "tlbc_index") if FREE_THREADED else ABSENT},
    "code_size": {9: "sizeof(PyCodeObject)", 11: at(CODE, "co_code_adaptive")},
    "code_file": {9: at(CODE, "co_filename")},
    "code_name": {9: at(CODE, "co_name"), 11: at(CODE, "co_qualname")},
    "code_names": {9: at(CODE, "co_names")},
    "code_local_names": {9: at(CODE, "co_varnames"), 11: at(CODE, "co_localsplusnames")},
    "code_cell_names": {9: at(CODE, "co_cellvars"), 11: ABSENT},
    "code_free_names": {9: at(CODE, "co_freevars"), 11: ABSENT},
    "code_first_line": {9: at(CODE, "co_firstlineno")},
    "code_lines": {9: at(CODE, "co_lnotab"), 10: at(CODE, "co_linetable")},
    "code_handlers": {11: at(CODE, "co_exceptiontable")},
    "code_bytecode": {9: at(CODE, "co_code"), 11: at(CODE, "co_code_adaptive")},
    "code_copies": {14: at(CODE, "co_tlbc") if FREE_THREADED else ABSENT},
    "code_locals": {11: at(CODE, "co_nlocalsplus")},
    "code_stack_size": {9: at(CODE, "co_stacksize")},
    "code_body_start": {11: at(CODE, "_co_firsttraceable")},
    "code_flags": {9: at(CODE, "co_flags")},
    "code_executors": {13: at(CODE, "co_executors"), 14: ABSENT},
    "object_type": {9: at("PyObject", "ob_type")},
    "object_count": {9: at("PyVarObject", "ob_size")},
    "type_name": {9: at(TYPE, "tp_name")},
    "type_size": {9: at(TYPE, "tp_basicsize")},
    "type_dealloc": {9: at(TYPE, "tp_dealloc")},
    "type_flags": {9: at(TYPE, "tp_flags")},
    "type_base": {9: at(TYPE, "tp_base")},
    "type_call": {9: at(TYPE, "tp_call")},
    "type_init": {9: at(TYPE, "tp_init")},
    "type_new": {9: at(TYPE, "tp_new")},
    "type_methods": {9: at(TYPE, "tp_methods")},
    "type_members": {9: at(TYPE, "tp_members")},
    "type_dict_offset": {9: at(TYPE, "tp_dictoffset")},
    "type_shared_keys": {9: at("PyHeapTypeObject", "ht_cached_keys")},
    "bytes_data": {9: at("PyBytesObject", "ob_sval")},
    "tuple_items": {9: at("PyTupleObject", "ob_item")},
    "text_length": {9: at("PyASCIIObject", "length")},
    "text_state": {9: at("PyASCIIObject", "state")},
    "text_ascii_data": {9: "sizeof(PyASCIIObject)"},
    "text_wide_data": {9: "sizeof(PyCompactUnicodeObject)"},
    "text_kind_shift": {9: "BIT(PyASCIIObject, state, kind)"},
    "text_compact_shift": {9: "BIT(PyASCIIObject, state, compact)"},
    "text_ascii_shift": {9: "BIT(PyASCIIObject, state, ascii)"},
    "thread_active_shift": {12: "BIT(PyThreadState, _status, active)"},
    "dict_keys": {9: at("PyDictObject", "ma_keys")},
    "dict_values": {9: at("PyDictObject", "ma_values")},
    # Before 3.11 the keys' struct is in no installed header: five words, the count last.
    "keys_count": {9: "32", 11: at("PyDictKeysObject", "dk_nentries")},
    "keys_index_size": {9: "8", 11: at("PyDictKeysObject", "dk_log2_index_bytes")},
    "keys_kind": {11: at("PyDictKeysObject", "dk_kind")},
    "keys_indices": {9: "40", 11: at("PyDictKeysObject", "dk_indices")},
    "values_items": {9: "0", 11: at("PyDictValues", "values")},
    "set_mask": {9: at("PySetObject", "mask")},
    "set_table": {9: at("PySetObject", "table")},
    "weakref_target": {9: at("PyWeakReference", "wr_object")},
    "generator_frame": {9: at("PyGenObject", "gi_frame"), 11: at("PyGenObject", "gi_iframe")},
    "generator_state": {11: at("PyGenObject", "gi_frame_state")},
    "state_suspended": {11: "FRAME_SUSPENDED"},
    "state_awaiting": {11: "FRAME_SUSPENDED", 13: "FRAME_SUSPENDED_YIELD_FROM"},
}

# Where _Py_DebugOffsets publishes a field, from each minor version on. What is published there
# holds for every patch release and build option.
PUBLISHED: dict[str, dict[int, str]] = {
    "runtime_interpreters": {13: "runtime_state.interpreters_head"},
    "interp_next": {13: "interpreter_state.next"},
    "interp_threads": {13: "interpreter_state.threads_head"},
    "interp_modules": {13: "interpreter_state.imports_modules"},
    "interp_gc": {13: "interpreter_state.gc"},
    "gc_collecting": {13: "gc.collecting"},
    "interp_size": {14: "interpreter_state.size"},
    "interp_debuggable": {14: "debugger_support.remote_debugging_enabled"},
    "thread_breaker": {14: "debugger_support.eval_breaker"},
    "thread_next": {13: "thread_state.next"},
    "thread_interp": {13: "thread_state.interp"},
    "thread_handle": {13: "thread_state.thread_id"},
    "thread_tid": {13: "thread_state.native_thread_id"},
    "thread_status": {13: "thread_state.status"},
    "thread_frame": {13: "thread_state.current_frame"},
    "thread_chunk": {13: "thread_state.datastack_chunk"},
    "frame_previous": {13: "interpreter_frame.previous"},
    "frame_code": {13: "interpreter_frame.executable"},
    "frame_instruction": {13: "interpreter_frame.instr_ptr"},
    "frame_owner": {13: "interpreter_frame.owner"},
    "frame_locals": {13: "interpreter_frame.localsplus"},
    "frame_stack_top": {14: "interpreter_frame.stackpointer"},
    "frame_copy_index": {14: "interpreter_frame.tlbc_index" if FREE_THREADED else ABSENT},
    "code_size": {13: "code_object.co_code_adaptive"},
    "code_file": {13: "code_object.filename"},
    "code_name": {13: "code_object.qualname"},
    "code_local_names": {13: "code_object.localsplusnames"},
    "code_first_line": {13: "code_object.firstlineno"},
    "code_lines": {13: "code_object.linetable"},
    "code_bytecode": {13: "code_object.co_code_adaptive"},
    "code_copies": {14: "code_object.co_tlbc" if FREE_THREADED else ABSENT},
    "object_type": {13: "pyobject.ob_type"},
    "object_count": {13: "bytes_object.ob_size"},
    "type_name": {13: "type_object.tp_name"},
    "type_size": {15: "type_object.tp_basicsize"},
    "type_flags": {13: "type_object.tp_flags"},
    "type_dict_offset": {15: "type_object.tp_dictoffset"},
    "type_shared_keys": {15: "heap_type_object.ht_cached_keys"},
    "bytes_data": {13: "bytes_object.ob_sval"},
    "text_length": {13: "unicode_object.length"},
    "text_state": {13: "unicode_object.state"},
    "text_ascii_data": {13: "unicode_object.asciiobject_size"},
    "text_wide_data": {15: "unicode_object.compactunicodeobject_size"},
    "dict_keys": {13: "dict_object.ma_keys"},
    "dict_values": {13: "dict_object.ma_values"},
    "set_mask": {14: "set_object.mask"},
    "set_table": {14: "set_object.table"},
    "generator_frame": {14: "gen_object.gi_iframe"},
    "generator_state": {14: "gen_object.gi_frame_state"},
}

PROBE = """
#define Py_BUILD_CORE 1
#include <Python.h>
#include <stddef.h>
{includes}
#define BIT(type, word, bit) ({{ type t; unsigned w; memset(&t, 0, sizeof t); t.word.bit = 1; \\
                                memcpy(&w, &t.word, sizeof w); __builtin_ctz(w); }})
int main(void) {{ {prints} }}
"""

LEAVING = {"RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE"}
ALWAYS_JUMPING = {"JUMP_FORWARD", "JUMP_ABSOLUTE", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"}
CALLS = {"CALL", "CALL_KW", "CALL_METHOD", "CALL_FUNCTION", "CALL_FUNCTION_KW", "CALL_FUNCTION_EX"}
HIDING = {"INSTRUMENTED_LINE", "INSTRUMENTED_INSTRUCTION", "ENTER_EXECUTOR", "RESERVED"}
# A generator is first resumed with one value, which stack_effect leaves out before 3.13.
FIXED_EFFECTS = {"RETURN_GENERATOR": 1, "GEN_START": 0}


def evaluate(expressions: dict[str, str]) -> dict[str, str]:
    """Compile each expression against this interpreter's headers and return its value."""
    present = {name: text for name, text in expressions.items() if text != ABSENT}
    headers = [name for since, names in HEADERS.items() if since <= MINOR for name in names]
    source = PROBE.format(
        includes="\n".join(f"#include <{name}>" for name in headers),
        prints="".join(f'printf("%ld\\n", (long)({text}));\n' for text in present.values()),
    )
    include = sysconfig.get_path("include")
    with tempfile.TemporaryDirectory() as scratch:
        program = str(Path(scratch, "probe"))
        command = [os.environ.get("CC", "cc"), "-w", "-xc", "-", "-o", program, f"-I{include}"]
        command += [f"-I{include}/internal", f"-I{include}/internal/mimalloc"]
        subprocess.run(command, input=source, text=True, check=True)
        values = dict(zip(present, subprocess.check_output([program], text=True).split()))
    return {name: values.get(name, ABSENT) for name in expressions}


def current(history: dict[int, str]) -> str:
    return history.get(max((since for since in history if since <= MINOR), default=0), ABSENT)


def stack_effect(name: str, argument: int, jump: bool = False) -> int:
    if name in FIXED_EFFECTS:
        return FIXED_EFFECTS[name]
    number = dis.opmap[name]
    takes_argument = MINOR >= 13 or number >= dis.HAVE_ARGUMENT
    return dis.stack_effect(number, argument if takes_argument else None, jump=jump)


def fit_effect(name: str) -> dict[str, object]:
    """Express an opcode's stack effect as the terms of struct py_opcode."""
    arguments = range(2, 4 if name == "BUILD_SLICE" else 40)
    for mask in range(16):
        for per_argument in (0, -1, 1, -2):
            for per_flag in (0, -1, 1):
                rests = {
                    stack_effect(name, n) - per_argument * n - per_flag * bin(n & mask).count("1")
                    for n in arguments
                }
                if len(rests) == 1:
                    terms = {"per_argument": per_argument, "per_flag": per_flag, "flags": mask}
                    return {"effect": rests.pop(), **terms}
    raise SystemExit(f"the stack effect of {name} fits no form that pytop knows")


# The opcodes that load one of co_names. Some keep a flag in the argument's lowest bit.
NAME_LOADS = {
    "LOAD_NAME": "NAME_VARIABLE",
    "LOAD_GLOBAL": "NAME_VARIABLE | NAME_SHIFTED" if MINOR >= 11 else "NAME_VARIABLE",
    "LOAD_ATTR": "NAME_ATTRIBUTE | NAME_SHIFTED" if MINOR >= 12 else "NAME_ATTRIBUTE",
    "LOAD_METHOD": "NAME_ATTRIBUTE",
}


def describe(name: str) -> dict[str, object]:
    number = dis.opmap[name]
    caches = vars(opcode).get("_inline_cache_entries", {})
    roles = {"EXTENDED_ARG": "PREFIX", "PRECALL": "PRECALL", "UNPACK_EX": "UNPACK_AROUND"}
    role = "CALL" if name in CALLS else roles.get(name, "PLAIN")
    fields: dict[str, object] = {
        "role": "OPCODE_" + ("LAST" if name in LEAVING | ALWAYS_JUMPING else role),
        "caches": caches[number] if isinstance(caches, list) else caches.get(name, 0),
        **fit_effect(name),
        "name": NAME_LOADS.get(name),
    }
    if number in dis.hasjrel + dis.hasjabs and name != "END_ASYNC_FOR":
        relative = "BACKWARD" if "BACKWARD" in name else "FORWARD"
        fields["jump"] = "JUMP_" + ("ABSOLUTE" if number in dis.hasjabs else relative)
        fields["jump_effect"] = stack_effect(name, 2, jump=True) - stack_effect(name, 2)
    return {field: value for field, value in fields.items() if value}


def opcode_rows() -> list[str]:
    """One row for each run of opcodes that are alike. Specialised ones are as their family."""
    families = vars(dis).get("deoptmap", {})
    runs: list[tuple[int, int, str]] = []
    for name, number in sorted(vars(dis).get("_all_opmap", dis.opmap).items(), key=lambda o: o[1]):
        family = families.get(name, name).replace("INSTRUMENTED_", "")
        if number > 255 or name in HIDING or family not in dis.opmap:
            continue
        text = ", ".join(f".{field} = {value}" for field, value in describe(family).items())
        first = runs.pop()[0] if runs and runs[-1][1:] == (number - 1, text) else number
        runs.append((first, number, text))
    return [f"[{a}{f' ... {b}' if b > a else ''}] = {{{text}}}," for a, b, text in runs]


def layout_source() -> str:
    sections = {"offsets": evaluate({name: current(past) for name, past in OFFSETS.items()})}
    members = {name: current(past) for name, past in PUBLISHED.items()}
    places = {name: at("_Py_DebugOffsets", m) for name, m in members.items() if m != ABSENT}
    if places:
        sections["published"] = evaluate(places)
    tables = {
        section: [f".{name} = {value}," for name, value in values.items()]
        for section, values in sections.items()
    }
    lines = [
        "/* Generated by scripts/generate_layout.py. */",
        '#include "python/layout.h"',
        "",
        "// clang-format off",
        f"const struct py_layout {NAME} = {{",
        f"    .minor = {MINOR},",
        f"    .free_threaded = {str(FREE_THREADED).lower()},",
    ]
    for section, rows in {**tables, "opcodes": opcode_rows()}.items():
        lines += [f"    .{section} = {{", *(f"        {row}" for row in rows), "    },"]
    return "\n".join([*lines, "};", ""])


if __name__ == "__main__":
    default = Path(__file__).resolve().parents[1] / "src/python/layouts"
    Path(sys.argv[1] if sys.argv[1:] else default, f"{NAME}.c").write_text(layout_source())
