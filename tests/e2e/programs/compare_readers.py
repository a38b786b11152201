"""Hold pytop's line and call readers to this interpreter's own, over part of its library."""

import ctypes
import dis
import sys
import sysconfig
import types
from pathlib import Path

CALLS = {"CALL", "PRECALL", "CALL_KW", "CALL_METHOD"}
CALLS |= {"CALL_FUNCTION", "CALL_FUNCTION_KW", "CALL_FUNCTION_EX"}
MODULES = ["argparse.py", "typing.py", "asyncio/base_events.py", "asyncio/tasks.py", "tarfile.py"]
MINOR = sys.version_info.minor


def struct(**fields):
    return type("Struct", (ctypes.Structure,), {"_fields_": list(fields.items())})


Span = struct(data=ctypes.c_char_p, size=ctypes.c_size_t)
Run = struct(start=ctypes.c_uint32, line=ctypes.c_int32)
Site = struct(
    start=ctypes.c_uint32,
    length=ctypes.c_uint16,
    slot=ctypes.c_uint16,
    python=ctypes.c_bool,
    native_type=ctypes.c_size_t,
)
Bytecode = struct(layout=ctypes.c_void_p, instructions=Span, handlers=Span, depths=ctypes.c_void_p)

readers = ctypes.CDLL(sys.argv[1])
readers.py_layout_find.restype = ctypes.c_void_p
layout = readers.py_layout_find(3, MINOR, bool(sysconfig.get_config_var("Py_GIL_DISABLED")))


def span(data):
    return Span(data, len(data))


def all_code(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from all_code(constant)


def check_lines(code):
    room = ctypes.c_size_t(len(code.co_code))
    runs = (Run * room.value)()
    table = code.co_lnotab if MINOR == 9 else code.co_linetable
    count = ctypes.c_size_t(
        readers.py_line_runs(MINOR, span(table), code.co_firstlineno, runs, room)
    )
    for offset, line in dis.findlinestarts(code):
        found = runs[readers.py_line_run_at(runs, count, offset // 2)].line
        assert not line or found == line, (code, offset, found, line)


def call_slots(code):
    room = len(code.co_code)
    depths, sites = (ctypes.c_int16 * room)(), (Site * room)()
    handlers = getattr(code, "co_exceptiontable", b"")
    bytecode = Bytecode(layout, span(code.co_code), span(handlers), ctypes.addressof(depths))
    count = readers.py_call_sites(ctypes.byref(bytecode), sites, ctypes.c_size_t(room))
    return {site.start * 2: site.slot for site in sites[:count]}


def check_calls(code):
    slots = call_slots(code)
    calls = {step.offset for step in dis.get_instructions(code) if step.opname in CALLS}
    # 3.9 keeps code that nothing leads to.
    assert set(slots) == calls or (MINOR == 9 and set(slots) < calls), code
    assert all(slot < code.co_stacksize for slot in slots.values()), code
    return len(slots)


def nested():
    yield f()  # noqa: F821
    x = 1 + (2 + f(g=1))  # noqa: F821
    try:
        pass
    finally:
        x = [x, x, x, f(*x)]  # noqa: F821


assert sorted(set(call_slots(nested.__code__).values()))[:3] == [0, 2, 3]
checked = 0
for name in MODULES:
    path = Path(sysconfig.get_path("stdlib"), name)
    for code in all_code(compile(path.read_bytes(), str(path), "exec")):
        check_lines(code)
        checked += check_calls(code)
print(checked)
