"""A program that gives up rights stays in the profile, or the profile says why it does not."""

import os
import textwrap

import pytest
from harness import about_megabytes, about_seconds

pytestmark = pytest.mark.skipif(os.getuid() != 0, reason="it takes rights to give them up")

PRELUDE = """
import ctypes, os, resource, struct, sys, threading, time
from burn import burn
libc = ctypes.CDLL("libc.so.6")
def tasks():
    return set(os.listdir(f"/proc/{pid}/task"))
def landlock():
    handled = struct.pack("Q", 0b1111)
    ruleset = libc.syscall(444, handled, ctypes.c_size_t(len(handled)), 0)
    if ruleset < 0:
        sys.exit(print("no Landlock"))
    assert libc.prctl(38, 1, 0, 0, 0) == libc.syscall(446, ruleset, 0) == 0
pid = os.readlink("/proc/self")
"""
# Past libc, as Go and some Rust libraries make their calls.
RAW_CALL = """
long raw(long number, long first, long second)
{
#ifdef __x86_64__
    register long zero __asm__("r10") = 0, fifth __asm__("r8") = 0;
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(0L), "r"(zero),
                     "r"(fifth) : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x1 __asm__("x1") = second,
                  x2 __asm__("x2") = 0, x3 __asm__("x3") = 0, x4 __asm__("x4") = 0;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4) : "memory");
    return x0;
#endif
}
#include <sys/syscall.h>
long raw_prctl(long option, long value) { return raw(SYS_prctl, option, value); }
long raw_capset(long header, long sets) { return raw(SYS_capset, header, sets); }
"""


@pytest.fixture
def confined(program):
    return lambda text: program(PRELUDE + textwrap.dedent(text))


@pytest.fixture
def raw_calls(program, run):
    built = run("cc", "-shared", "-fPIC", "-o", "raw.so", program(RAW_CALL, "raw.c"))
    assert built.returncode == 0, built.stderr


def notices(found):
    return " ".join(notice["text"] for notice in found.json["notices"])


@pytest.mark.parametrize(
    "steps",
    [
        "libc.prctl(8, 1, 0, 0, 0); os.setuid(65534); libc.prctl(38, 1, 0, 0, 0)",
        "libc.unshare(0x40020000); os.chroot('.'); libc.prctl(38, 1, 0, 0, 0)",
        "landlock()",
    ],
    ids=["user", "namespaces", "landlock"],
)
def test_figures_go_on_where_the_collector_is_out_of_reach(confined, profile, python, steps):
    path = confined(f"""
        kept = bytearray(40 << 20)  # @kept
        burn(0.2)  # @before
        {steps}
        burn(0.3)  # @after
        more = bytearray(30 << 20)  # @more
        threading.Event().wait(0.4)  # @wait
    """)
    found = profile(python, path)
    if "no Landlock" in found.run.stdout:
        pytest.skip("this kernel has no Landlock")
    assert len(found.processes) == 1
    assert found.total("cpu_s", path, "before") == about_seconds(0.2)
    assert found.total("cpu_s", path, "after") == about_seconds(0.3)
    assert found.total("live_bytes", path, "kept") == about_megabytes(40)
    assert found.total("live_bytes", path, "more") == about_megabytes(30)
    assert found.total("wait_lock_s", path, "wait") == pytest.approx(0.4, abs=0.1)


def test_no_thread_is_older_than_a_landlock_domain(confined, profile, python):
    path = confined("""
        libc.prctl(38, 1, 0, 0, 0)
        others = tasks() - {pid}
        landlock()
        print(len(others), sum(os.path.exists(f"/proc/{pid}/task/{tid}") for tid in others))
    """)
    printed = profile(python, path).run.stdout
    if "no Landlock" in printed:
        pytest.skip("this kernel has no Landlock")
    assert printed.split() == ["1", "0"]


def test_one_thread_that_confines_itself_leaves_the_agent_alone(confined, profile, python):
    path = confined("""
        others = tasks()
        worker = threading.Thread(target=lambda: (libc.unshare(0x40000000), libc.setfsuid(1)))
        worker.start()
        worker.join()
        burn(0.8)  # @after
        print(tasks() == others)
    """)
    found = profile(python, path)
    assert (found.run.stdout, notices(found)) == ("True\n", "")
    assert found.total("cpu_s", path, "after") == about_seconds(0.8)


def test_a_change_past_libc_cannot_make_setgid_abort(confined, profile, python, raw_calls):
    path = confined("""
        raw = ctypes.CDLL("./raw.so")
        header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        libc.capget(header, sets)
        raw.raw_prctl(8, 1)
        os.setresuid(65534, 65534, 65534)
        raw.raw_capset(header, sets)
        os.setresgid(65534, 65534, 65534)
        burn(0.3)  # @after
    """)
    assert profile(python, path).total("cpu_s", path, "after") == about_seconds(0.3)


def test_the_agent_leaves_after_a_change_past_libc(confined, profile, python, raw_calls):
    path = confined("""
        assert ctypes.CDLL("./raw.so").raw_prctl(24, 13) == 0
        deadline = time.monotonic() + 20
        while tasks() != {pid} and time.monotonic() < deadline:
            time.sleep(0.02)
        print(tasks() == {pid})
    """)
    found = profile(python, path)
    assert found.run.stdout == "True\n"
    assert "gave up rights by calls that the agent cannot follow" in notices(found)


def test_a_parent_that_can_have_no_thread_says_so_and_its_child_goes_on(confined, profile, python):
    path = confined("""
        assert libc.unshare(0x20020000) == 0
        if not os.fork():
            burn(0.3)  # @child
            os._exit(0)
        os.wait()
    """)
    found = profile(python, path)
    assert "the agent can have no thread" in notices(found)
    assert found.total("cpu_s", path, "child") == about_seconds(0.3)


FILTER = """
def forbid(**actions):
    numbers = dict(x86_64=dict(rseq=334, unshare=272, close_range=436, prctl=157, socket=41),
                   aarch64=dict(rseq=293, unshare=97, close_range=436, prctl=167, socket=198))
    rules = [(0x20, 0, 0, 0)]
    for name, action in actions.items():
        rules += [(0x15, 0, 1, numbers[os.uname().machine][name]), (6, 0, 0, action)]
    code = b"".join(struct.pack("HBBI", *rule) for rule in [*rules, (6, 0, 0, 0x7FFF0000)])
    text = ctypes.create_string_buffer(code)
    assert libc.prctl(22, 2, struct.pack("HP", len(code) // 8, ctypes.addressof(text)), 0, 0) == 0
KILL, FAIL = 0x80000000, 0x50000 | 38
"""
AGAIN = "os.execv(sys.executable, [sys.executable, '-c', 'print(7)'])"
FORK = "os._exit(os.wait()[1] != 0) if os.fork() else print(7)"


@pytest.mark.parametrize(
    "steps",
    [
        "forbid(rseq=FAIL); print(7)",
        "forbid(close_range=FAIL, unshare=KILL); print(7)",
        f"forbid(close_range=FAIL, unshare=KILL); {AGAIN}",
        f"forbid(prctl=KILL); {AGAIN}",
        "forbid(prctl=KILL); os.execv('/usr/bin/env', ['env', '-i', '/bin/sh', '-c', 'echo 7'])",
        f"libc.unshare(0x20020000); forbid(socket=KILL); {FORK}",
        "t = threading.Thread(target=lambda: (forbid(prctl=KILL), os.setgid(1), print(7))); "
        "t.start(); t.join()",
    ],
    ids=["rseq", "unshare", "unshare-exec", "prctl-exec", "prctl-env", "suspended", "thread"],
)
def test_no_call_of_the_agents_meets_a_filter_that_would_kill(confined, profile, python, steps):
    assert profile(python, confined(FILTER + steps)).run.stdout == "7\n"


def test_resident_memory_outlives_the_closing_of_a_shared_table(confined, profile, python):
    path = confined(f"""{FILTER}
forbid(close_range=FAIL, unshare=FAIL)
if not os.fork():
    burn(0.1)
    os.closerange(3, 1024)
    x = b"x" * (100 << 20)  # @grow
    burn(0.5)
    os._exit(0)
os.wait()
""")
    assert profile(python, path).total("resident_peak_bytes", path, "grow") == about_megabytes(100)


def test_a_fork_during_a_change_gets_none_of_the_agents_descriptors(confined, profile, python):
    path = confined("""
        usual, odd = len(os.listdir("/proc/self/fd")), []
        def fork_often():
            for _ in range(150):
                if not os.fork():
                    os._exit(len(os.listdir("/proc/self/fd")) != usual)
                odd.append(os.wait()[1])
        worker = threading.Thread(target=fork_often)
        worker.start()
        while worker.is_alive():
            libc.setfsuid(0)
        print(len(odd), any(odd))
    """)
    assert profile(python, "-Wignore", path).run.stdout == "150 False\n"


def test_a_change_is_no_cancellation_point(confined, profile, python):
    path = confined("""
        libc = ctypes.PyDLL("libc.so.6")
        libc.pthread_cancel(ctypes.c_ulong(threading.get_ident()))
        libc.setfsuid(0)
        libc.pthread_setcancelstate(1, None)
        print(7)
    """)
    assert profile(python, path).run.stdout == "7\n"
