"""Timing whole programs, in a pipe or in a real terminal. Linux only: it reads /proc."""

import os
import statistics
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pexpect

_QUIET = 0.06
_BETWEEN_SUMS = 0.15
TERMINAL = {"TERM": "xterm-256color", "COLORTERM": "truecolor"}


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __add__(self, other):
        """Of one program after another."""
        return Cost(self.seconds + other.seconds, max(self.megabytes, other.megabytes))


def median(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def interleaved(rounds, *measures):
    """Each is run once first to warm the page cache, then in turn, so that a busy machine slows all alike."""
    results = [[measure() for measure in measures] for _ in range(rounds + 1)][1:]
    return [median(costs) for costs in zip(*results, strict=True)]


def _kilobytes(pid, file, field):
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/{file}").read_text().splitlines():
            if line.startswith(field):
                return int(line.split()[1])
    return 0


def _with_workers(pid):
    """Memory of a process and its children together, with shared pages counted once."""
    with suppress(OSError):
        if children := Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            return sum(_kilobytes(each, "smaps_rollup", "Pss:") for each in (pid, *children))
    return 0


def run(*command, cwd=None, status=0):
    """Wall time and peak memory."""
    peak, done = [0], threading.Event()
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, cwd=cwd)

    def watch():
        """Adding up the workers' pages takes milliseconds from them, so it is done seldom."""
        next_sum = start + _BETWEEN_SUMS
        while not done.wait(0.01 if time.perf_counter() - start < 0.5 else 0.1):
            peak[0] = max(peak[0], _kilobytes(process.pid, "status", "VmHWM:"))
            if time.perf_counter() >= next_sum:
                peak[0], next_sum = max(peak[0], _with_workers(process.pid)), time.perf_counter() + _BETWEEN_SUMS

    threading.Thread(target=watch, daemon=True).start()
    complaint = process.communicate()[1]
    seconds = time.perf_counter() - start
    done.set()
    if process.returncode != status:
        raise SystemExit(f"{command[0]} failed: {complaint.decode(errors='replace')[-500:]}")
    return Cost(seconds, peak[0] / 1000)


class Terminal:
    """A program in a terminal of 120 by 40."""

    def __init__(self, *command, ready):
        start = time.perf_counter()
        words = list(map(str, command))
        self._child = pexpect.spawn(
            words[0], words[1:], dimensions=(40, 120), env=os.environ | TERMINAL, maxread=1 << 16
        )
        self._child.delaybeforesend = self._child.delayafterread = None
        for marker in ready:
            self._child.expect_exact(marker, timeout=60)
        self.first_frame = Cost(time.perf_counter() - start, self._megabytes())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._child.close(force=True)

    def _megabytes(self):
        return _kilobytes(self._child.pid, "status", "VmHWM:") / 1000

    def _cpu_seconds(self):
        tasks = Path(f"/proc/{self._child.pid}/task").iterdir()
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9

    def press(self, keys="", quiet=_QUIET):
        """Send keys, and wait until the program has drawn its answer."""
        self._child.send(keys)
        with suppress(pexpect.TIMEOUT):
            self._child.read_nonblocking(1 << 16, timeout=5 if keys else quiet)
            while True:
                self._child.read_nonblocking(1 << 16, timeout=quiet)

    def until(self, keys, marker):
        start = time.perf_counter()
        self._child.send(keys)
        self._child.expect_exact(marker, timeout=300)
        return Cost(time.perf_counter() - start, self._megabytes())

    def wait_until_idle(self):
        """A large file is summed once, on another thread, soon after it is opened. That is no cost of a key."""
        spent = -1.0
        while self._cpu_seconds() - spent > 0.02:
            spent = self._cpu_seconds()
            self.press(quiet=2.5)

    def cost_of(self, key):
        """The CPU time from its arrival until the screen is written."""
        before = self._cpu_seconds()
        self.press(key)
        return Cost(self._cpu_seconds() - before, self._megabytes())
