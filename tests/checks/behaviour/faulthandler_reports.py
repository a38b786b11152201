"""faulthandler reports the program's own threads, its crashes and its stack overflows."""

import re
import resource
import subprocess

from _support import churn, python

CASES = {
    "signal": "faulthandler.register(10); churn(0.05); signal.raise_signal(10)",
    "watchdog": "faulthandler.dump_traceback_later(0.1, exit=True); time.sleep(20)",
    "crash": "faulthandler.enable(); churn(0.05); faulthandler._sigsegv()",
    "overflow": "faulthandler.enable(); churn(0.05); faulthandler._stack_overflow()",
}

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_STACK, (4 << 20, 4 << 20))
churn(0.15)
for name, code in CASES.items():
    run = subprocess.run(python(f"import faulthandler, signal, time; {code}"), stderr=subprocess.PIPE, text=True)
    facts = re.findall(r'Fatal Python error: .*|Timeout|[Tt]hread 0x|File "<string>".*', run.stderr)
    print(name, run.returncode, facts)
