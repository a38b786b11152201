"""A program whose seccomp filter kills for calls that it never makes is not killed."""

from _seccomp import ALLOW, DEBUGGING, KILL, confiner, live_confined
from _support import churn

churn(0.15)
live_confined(confiner(DEBUGGING, listed=KILL, others=ALLOW))
