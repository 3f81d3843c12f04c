"""Run a program and write its wall time, peak bytes and exit code to a file: `launch.py FILE PROGRAM ARGUMENT...`.

A child's peak memory starts from its parent's, so the parent has to be as small as this.
"""

import os
import sys
import time

report, *argv = sys.argv[1:]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(argv[0], argv, os.environ), 0)
seconds = time.perf_counter() - start
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
os.write(
    os.open(report, os.O_WRONLY | os.O_CREAT | os.O_TRUNC),
    f"{seconds} {peak} {os.waitstatus_to_exitcode(status)}".encode(),
)
