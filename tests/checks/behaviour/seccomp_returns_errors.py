"""A program whose seccomp filter refuses debugging calls runs, forks and execs as usual."""

from _seccomp import ALLOW, DEBUGGING, EPERM, confiner, live_confined
from _support import churn

churn(0.15)
live_confined(confiner(DEBUGGING, listed=EPERM, others=ALLOW))
