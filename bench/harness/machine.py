"""The machine that the figures come from."""

import os
import platform
import re
import sys
from pathlib import Path

from .results import BenchError


def check() -> None:
    if sys.platform != "linux" or not {0, 1} <= os.sched_getaffinity(0):
        raise BenchError("measuring needs Linux, and cores 0 and 1")


def describe() -> str:
    cpus = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^model name\s*: (.+)", cpus, re.MULTILINE)
    kind = "a virtual machine" if re.search(r"\bhypervisor\b", cpus) else "a machine"
    gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    cores = f"{os.cpu_count()} cores ({model[1] if model else platform.machine()})"
    return f"{kind} with {cores}, {gib:.0f} GiB and Linux {platform.release().split('-')[0]}"
