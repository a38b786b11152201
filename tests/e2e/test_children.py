"""Any child starts as it does alone, and a Python among them is profiled or listed."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import about_seconds

LAUNCH = Path(__file__).with_name("programs") / "launch.c"
LIBC_WAYS = [
    "execl",
    "execle",
    "execlp",
    "execv",
    "execve",
    "execvp",
    "execvpe",
    "fexecve",
    "fexecve_path",
    "execveat",
    "posix_spawn",
    "posix_spawnp",
    "system",
    "popen",
]
# It tells whether it was given the agent, since that alone does it no harm.
REPORTER = r"""
    int printf(const char *, ...);
    char *getenv(const char *);
    void exit(int);
    int main(void) {
        printf("preload: %s\n", getenv("LD_PRELOAD") ?: "none");
        exit(3);
    }
"""
RUN_EACH = """
    import subprocess, sys
    for command in sys.argv[1:]:
        done = subprocess.run(command.split(), capture_output=True, text=True)
        print(command, done.returncode, done.stdout, done.stderr)
"""
# Lasts until the collector has listed it, which the test sees in the output file.
AWAIT_LISTING = """
    import json, os, time
    def is_listed():
        with open("live.json") as file:
            return os.getpid() in [process["pid"] for process in json.load(file)["processes"]]
    while not (os.path.exists("live.json") and is_listed()):
        time.sleep(0.02)
"""
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="changing user or root needs root")


@pytest.fixture
def build(program, tmp_path):
    def compile_c(name, compiler, *flags, source=REPORTER):
        path = source if isinstance(source, Path) else program(source, f"{name}.c")
        subprocess.run([compiler, "-o", tmp_path / name, path, *flags], check=True)
        return tmp_path / name

    return compile_c


@pytest.fixture
def unchanged(run, profile):
    """unchanged(*words) gives the profile, once the command has done the same as it does alone."""

    def compare(*words, **options):
        alone = run(*words, **options)
        result = profile(*words, status=alone.returncode, **options)
        assert (result.run.stdout, result.run.stderr) == (alone.stdout, alone.stderr)
        return result

    return compare


def own_library(name):
    return next(word for word in Path("/proc/self/maps").read_text().split() if name in word)


def build_32_bit(build):
    if not os.path.exists("/lib32/libc.so.6"):
        pytest.skip("there is no 32-bit libc")
    return build("child", "cc", "-m32", "-nostdlib", "-emain", "-mstackrealign", "/lib32/libc.so.6")


def build_with_clang(build, sanitizer):
    if not shutil.which("clang"):
        pytest.skip("there is no clang")
    try:
        return build("child", "clang", f"-fsanitize={sanitizer}")
    except subprocess.CalledProcessError:
        pytest.skip("clang has no sanitizer runtimes")


def build_with_own_glibc(build, older):
    """With a copy of glibc, from which the versions since 2.30 may have been renamed away."""
    flags = ["-Wl,--dynamic-linker=own/ld.so,-rpath,own"]
    child = build("child", "cc", *flags)
    own = child.with_name("own")
    own.mkdir()
    loader = shutil.copy(own_library("/ld-"), own / "ld.so")
    libc = shutil.copy(own_library("/libc.so"), own / "libc.so.6")
    for path in map(Path, [child, loader, libc] if older else []):
        path.write_bytes(re.sub(rb"GLIBC_2(\.[3-9]\d)", rb"GLIBC_1\1", path.read_bytes()))
    return child


KINDS = {
    "address": lambda build: build("child", "cc", "-fsanitize=address"),
    "leak": lambda build: build("child", "cc", "-fsanitize=leak"),
    "clang-address": lambda build: build_with_clang(build, "address"),
    "musl": lambda build: build("child", "musl-gcc"),
    "32-bit": build_32_bit,
    "older-glibc": lambda build: build_with_own_glibc(build, older=True),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_child_with_another_runtime_is_spared(kind, build, unchanged, program, python, profile):
    child = KINDS[kind](build)
    assert "3 preload: none" in unchanged(python, program(RUN_EACH), child).run.stdout
    as_command = profile(child, status=3).run
    assert as_command.stdout == "preload: none\n"
    assert re.fullmatch("pytop: running without the agent: .*\n", as_command.stderr)


def test_a_child_with_another_copy_of_glibc_keeps_the_agent(build, profile, agent):
    child = build_with_own_glibc(build, older=False)
    assert profile("env", child, status=3).run.stdout == f"preload: {agent}\n"


def test_every_way_of_starting_a_child_spares_it(build, unchanged, program, python, tmp_path):
    child, launch = build("child", "musl-gcc"), build("launch", "cc", source=LAUNCH)
    program(f"#!{child}", "script").chmod(0o755)
    program(f"#! {tmp_path}/script word", "nested").chmod(0o755)
    program(f"all:\n\t@-{child} 2>&1 | cat", "Makefile")
    (tmp_path / "decoy/child").mkdir(parents=True)
    script = program(f"""
        import os, subprocess
        subprocess.run("child")
        subprocess.run("child", preexec_fn=lambda: None)
        subprocess.run("child", close_fds=False, executable="{child}")
        os.system("child")
        print(os.popen("child").read(), end="", flush=True)
        for command in "./script", "./nested", "env child", "sh -c child", "bash -c child":
            subprocess.run(command.split())
        subprocess.run(["make", "-s"])
        for way in {LIBC_WAYS}:
            assert subprocess.run(["{launch}", way, "{child}"]).returncode == 3, way
        os.execvp("child", ["child"])
    """)
    path = f"{tmp_path}/decoy:{tmp_path}:{os.environ['PATH']}"
    ended = unchanged(python, script, env={"PATH": path}).run
    assert (ended.returncode, ended.stdout) == (3, "preload: none\n" * (12 + len(LIBC_WAYS)))


def test_a_spared_child_keeps_the_users_own_preloads(build, unchanged, program, python):
    child = build("child", "cc", "-fsanitize=leak")
    result = unchanged(python, program(RUN_EACH), child, env={"LD_PRELOAD": "libm.so.6:libdl.so.2"})
    assert "preload: libm.so.6:libdl.so.2\n" in result.run.stdout


def test_a_huge_environment_on_a_small_stack_leaves_nothing(build, unchanged, program, python):
    script = program(f"""
        import os, subprocess, threading
        def size():
            return int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGESIZE")
        def start():
            huge = dict(os.environ, **dict.fromkeys(map("V{{}}".format, range(40_000)), ""))
            for turn in range(24):
                subprocess.run("{build("child", "musl-gcc")}", env=huge)
                if turn == 3:
                    before, descriptors = size(), os.listdir("/proc/self/fd")
            print(size() - before < 4 << 20, descriptors == os.listdir("/proc/self/fd"))
        threading.stack_size(max(64 << 10, os.sysconf("SC_THREAD_STACK_MIN")))
        threading.Thread(target=start).start()
    """)
    assert unchanged(python, script).run.stdout == "preload: none\n" * 24 + "True True\n"


def test_what_cannot_be_run_fails_as_it_does_alone(unchanged, program, python, tmp_path):
    os.mkfifo(tmp_path / "fifo", 0o755)
    program(f"#!{tmp_path}/fifo", "to_fifo").chmod(0o755)
    program(f"#!{tmp_path}/loop", "loop").chmod(0o755)
    (tmp_path / "cut").write_bytes(Path("/bin/sh").read_bytes()[:100])
    (tmp_path / "cut").chmod(0o755)
    script = program("""
        import os
        for path in "fifo", "to_fifo", "loop", "cut", "missing", ".", "x" * 5000:
            for environment in os.environ, {}:
                try:
                    os.execve(path, [path], environment)
                except OSError as error:
                    print(error.strerror)
    """)
    assert unchanged(python, script).run.stdout.count("\n") == 14


def test_ldd_does_not_list_the_agent(profile, program, python):
    listing = profile(python, program(RUN_EACH), "ldd /bin/sh").run.stdout
    assert "libc.so" in listing
    assert "pytop" not in listing


@as_root
@pytest.mark.parametrize("confine", ["os.setuid(65534)", "os.chroot('jail'); os.chdir('/')"])
def test_a_child_that_cannot_read_the_agent_starts(confine, run, pytop, agent, program, python):
    script = program(f"""
        import ctypes, os, subprocess
        libc = ctypes.CDLL(None)
        libc.popen.restype = ctypes.c_void_p
        {confine}
        subprocess.run(["/bin/sh", "-c", "echo run"])
        subprocess.run(["/bin/sh", "-c", "echo clean $PYTOP_SOCKET"], env={{}})
        libc.pclose(ctypes.c_void_p(libc.popen(b"echo popen", b"w")))
        os.system("echo system")
    """)
    for path in ["/bin/sh", *re.findall(r"/\S+", run("ldd", "/bin/sh").stdout)]:
        copy = script.parent / f"jail{path}"
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    with tempfile.TemporaryDirectory() as private:
        shutil.copy(agent, private)
        ended = run(shutil.copy(pytop, private), "-q", python, script)
    assert (ended.stdout, ended.stderr) == ("run\nclean\npopen\nsystem\n", "")


@pytest.mark.parametrize("kind", ["address", "musl"])
def test_the_agent_is_harmless_behind_a_static_program(kind, build, profile, agent):
    launch = build("launch", "cc", "-static", source=LAUNCH)
    ended = profile(launch, "execv", KINDS[kind](build), status=3).run
    assert ended.stdout == f"preload: {agent}\n"
    assert re.fullmatch("pytop: no Python was profiled.*\n", ended.stderr)


def test_the_hooks_work_under_musl(build, run, agent, socket_path):
    source = """
        #include <locale.h>
        #include <pthread.h>
        #include <stdlib.h>
        #include <string.h>
        #include <sys/wait.h>
        #include <unistd.h>
        static void *work(void *unused) { return realloc(strdup("text"), 64 << 20); }
        int main(void) {
            pthread_t thread;
            void *block;
            setlocale(LC_CTYPE, NULL);
            pthread_create(&thread, NULL, work, NULL);
            pthread_join(thread, &block);
            if (!fork())
                execlp("echo", "echo", block, NULL);
            wait(NULL);
            free(aligned_alloc(64, 64));
            return system("echo shell");
        }
    """
    child = build("child", "musl-gcc", source=source)
    ended = run(child, env={"LD_PRELOAD": agent, "PYTOP_SOCKET": socket_path})
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "text\nshell\n", "")
    assert not socket_path.exists()


def test_a_python_behind_a_static_program_or_with_asan_is_profiled(
    build, profile, program, python, run
):
    script = program("from burn import burn\nburn(0.3)  # @work")
    launch = build("launch", "cc", "-static", source=LAUNCH)
    asan = run("cc", "-print-file-name=libasan.so").stdout.strip()
    for result in (
        profile(launch, "execv", python, script),
        profile(python, script, env={"LD_PRELOAD": asan, "ASAN_OPTIONS": "detect_leaks=0"}),
    ):
        assert result.total("cpu_s", script, "work") == about_seconds(0.3)


@pytest.mark.parametrize(
    "start",
    [
        "subprocess.run(words, env={})",
        "subprocess.run(words, env={'A': '1', 'LD_PRELOAD': 'libm.so.6', 'Z': '2'})",
        "subprocess.run(['env', '-i', *words])",
        "subprocess.run(['/bin/sh', '-c', 'bash -c \"$*\"; true', 'sh', *words], env={})",
        "os.environ.clear(); os.waitpid(os.posix_spawn(words[0], words, {}), 0)",
        "subprocess.run([words[0], '-c', f'import subprocess; subprocess.run({words})'], env={})",
    ],
)
def test_a_child_with_a_clean_environment_is_profiled_unseen(start, unchanged, program, python):
    child = """
        import ctypes, os, subprocess
        from burn import burn
        burn(0.2)  # @work
        libc = ctypes.CDLL(None)
        print(dict(os.environ), libc.getenv(b"PYTOP_SOCKET"), flush=True)
        subprocess.run("/usr/bin/env")
        subprocess.run(["/bin/sh", "-c", "export"])
    """
    child = program(child, "child.py")
    parent = program(f"import os, subprocess, sys\nwords = [sys.executable, '{child}']\n{start}")
    result = unchanged(python, parent)
    assert result.total("cpu_s", child, "work") == about_seconds(0.2)
    assert all(process["profiled"] for process in result.processes)


def test_options_reach_a_child_with_a_clean_environment(profile, program, python):
    script = program("from burn import burn\nheld = b'x' * (64 << 20); burn(0.2)  # @work")
    assert profile("env", "-i", python, script).total("alloc_bytes", script, "work") > 60 << 20
    assert profile("--cpu-only", "env", "-i", python, script).total("alloc_bytes") == 0


def test_auxv_still_follows_a_clean_environment(build, profile):
    source = r"""
        #include <dlfcn.h>
        #include <stdio.h>
        #include <sys/auxv.h>
        static unsigned long page_size(char **entry) {
            while (*entry++) {}
            for (unsigned long *pair = (unsigned long *)entry; pair[0]; pair += 2)
                if (pair[0] == AT_PAGESZ)
                    return pair[1];
            return 0;
        }
        int main(int count, char **words, char **environment) {
            printf("%d %lu %lu", !!dlsym(0, "InitializeInjection"), page_size(environment),
                   page_size(words + count + 1));
            while (*environment)
                printf(" %s", *environment++);
        }
    """
    size = os.sysconf("SC_PAGESIZE")
    result = profile("env", "-i", "A=1", build("python3", "cc", source=source))
    assert result.run.stdout == f"1 {size} {size} A=1"


def test_a_sandbox_that_is_not_python_starts_its_child(build, profile):
    source = """
        #include <linux/filter.h>
        #include <linux/seccomp.h>
        #include <sys/prctl.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        extern char **environ;
        int main(int count, char **words) {
            struct sock_filter rules[] = {
                BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, FATAL, 0, 1),
                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
            };
            prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
            if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) == 0)
                execve(words[1], words + 1, ENVIRONMENT);
        }
    """

    def confine(fatal, environment, *words):
        flags = [f"-DFATAL=SYS_{fatal}", f"-DENVIRONMENT={environment}"]
        return profile(build("sandbox", "cc", *flags, source=source), *words, status=3).run.stdout

    assert "preload" in confine("openat", "environ", build("static", "cc", "-static"))
    assert confine("socket", "environ", build("musl", "musl-gcc")) == "preload: none\n"
    look = "grep -c libpytop /proc/$$/maps; exit 3"
    assert confine("socket", "NULL", "/bin/sh", "-c", look) == "0\n"


@pytest.mark.parametrize("kind", ["AS", "DATA"])
def test_a_child_with_a_limit_on_memory_is_left_alone(kind, unchanged, program, python):
    script = program(f"""
        import resource, subprocess
        limit = lambda: resource.setrlimit(resource.RLIMIT_{kind}, (1 << 30, 1 << 30))
        subprocess.run("grep -c libpytop /proc/$$/maps", shell=True, env={{}}, preexec_fn=limit)
    """)
    assert unchanged(python, script).run.stdout == "0\n"


def test_a_child_that_preloads_a_sanitizer_is_left_alone(unchanged, run, program, python):
    runtime = run("cc", "-print-file-name=libasan.so").stdout.strip()
    script = program(f"""
        import subprocess
        look = "grep -c libpytop /proc/$$/maps"
        env = dict(LD_PRELOAD="{runtime}", ASAN_OPTIONS="detect_leaks=0")
        subprocess.run(look, shell=True, env=env)
    """)
    assert unchanged(python, script).run.stdout == "0\n"


def test_starting_a_locked_script_keeps_the_lock(unchanged, program, python):
    program("#!/bin/sh\n", "tool").chmod(0o755)
    script = program("""
        import fcntl, os
        held = open("tool")
        fcntl.lockf(held, fcntl.LOCK_SH)
        for _ in range(3):
            os.waitpid(os.posix_spawn("./tool", ["tool"], os.environ), 0)
        print("POSIX" in open(f"/proc/self/fdinfo/{held.fileno()}").read())
    """)
    assert unchanged(python, script).run.stdout == "True\n"


@pytest.mark.parametrize(
    ("way", "reason"),
    [
        ("./launch clean", "without the agent in LD_PRELOAD"),
        ("env -u LD_PRELOAD", "without the agent in LD_PRELOAD"),
        ("env -u PYTOP_SOCKET", "without PYTOP_SOCKET"),
    ],
)
def test_a_python_out_of_reach_is_listed(way, reason, build, profile, program, python):
    build("launch", "cc", "-static", source=LAUNCH)
    child = program(AWAIT_LISTING, "child.py")
    live = ["-o", "live.json", "--profile-interval", "0.1"]
    result = profile(*live, python, program(RUN_EACH), f"{way} {python} {child}")
    parent, listed = result.processes
    assert (parent["profiled"], listed["profiled"]) == (True, False)
    assert (listed["ppid"], listed["command"]) == (parent["pid"], [python, str(child)])
    assert [notice for notice in result.json["notices"] if reason in notice["text"]]
    assert result.run.stderr == ""


@as_root
def test_a_python_of_another_user_is_listed(profile, program, python):
    script = program("""
        import json, os, subprocess, time
        wait = ["/usr/bin/python3", "-c", "import sys; sys.stdin.read()"]
        with subprocess.Popen(wait, user=65534, cwd="/", stdin=subprocess.PIPE):
            while not os.path.exists("live.json") or all(
                process["profiled"] for process in json.load(open("live.json"))["processes"]
            ):
                time.sleep(0.02)
    """)
    result = profile("-o", "live.json", "--profile-interval", "0.1", python, script)
    (listed,) = [process for process in result.processes if not process["profiled"]]
    assert listed["command"][0] == "/usr/bin/python3"


def test_a_python_that_is_starting_or_about_to_exec_is_not_listed(profile, program, python):
    script = program("""
        import subprocess, sys, time
        subprocess.run("true", preexec_fn=lambda: time.sleep(0.8))
        end = time.monotonic() + 1.5
        while time.monotonic() < end:
            subprocess.run([sys.executable, "-S", "-c", "pass"], env={})
            subprocess.run(["sh", "-c", f"{sys.executable} -S -c pass"])
    """)
    result = profile(python, script)
    assert all(process["profiled"] for process in result.processes)
    assert "not profiled" not in json.dumps(result.json["notices"])


def test_a_program_that_keeps_asking_for_its_locale_is_searched_once(
    build, run, agent, socket_path
):
    source = r"""
        #include <locale.h>
        #include <stdio.h>
        static int searches;
        int dl_iterate_phdr(void *visit, void *context) { return searches++, 0; }
        int main(void) {
            for (int i = 0; i < 100; i++)
                setlocale(LC_CTYPE, NULL);
            printf("%d", searches);
        }
    """
    host = build("host", "cc", "-rdynamic", source=source)
    assert run(host, env={"LD_PRELOAD": agent, "PYTOP_SOCKET": socket_path}).stdout == "1"
