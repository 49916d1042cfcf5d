"""Timing in fresh processes, so that each job starts cold and has its own peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

BENCHMARK_DIRECTORY = Path(__file__).resolve().parent
COMMAND = [sys.executable, "-c", "from surfcompare.cli import main; main()"]
PROGRAM = """
import sys, time, warnings
sys.path.insert(0, {directory!r})
warnings.simplefilter("ignore")
import numpy as np, surfcompare as sc
from inputs import *
{setup}
"""
TIMED_LOOP = """
start = time.perf_counter()
for _ in range({repeats}):
    {statement}
print("seconds:", (time.perf_counter() - start) / {repeats})
"""
# The unit of ru_maxrss.
BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
RUN_COUNT = 5


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def measure_command(*arguments, **environment):
    """Run a process in an empty directory. Return its cost from start to exit, and its output."""
    # An installed package has its bytecode, so a checkout may write its own.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | environment
    with tempfile.TemporaryDirectory() as directory, tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(arguments, cwd=directory, env=environment, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        if status:
            raise RuntimeError(output.read())
        return Cost(seconds, usage.ru_maxrss * BYTES_PER_RSS_UNIT / 1e9), output.read()


def measure_statements(statements, setup="", **environment):
    """Time each ``(statement, repeats)`` in one process, after the setup. The memory is the process's peak."""
    program = PROGRAM.format(directory=str(BENCHMARK_DIRECTORY), setup=setup)
    program += "".join(TIMED_LOOP.format(statement=text, repeats=repeats) for text, repeats in statements)
    cost, output = measure_command(sys.executable, "-c", program, **environment)
    return [
        Cost(float(line.split()[1]), cost.gigabytes)
        for line in output.splitlines()
        if line.startswith("seconds:")
    ]


def measure_statement(statement, setup="", repeats=1, **environment):
    """Time one Python statement in a new process, after the setup."""
    return measure_statements([(statement, repeats)], setup, **environment)[0]


def measure_median(measure, *arguments, **keywords):
    """Return the run of median time. A job of a few seconds would otherwise follow the machine's momentary load."""
    return sorted(measure(*arguments, **keywords) for _ in range(RUN_COUNT))[RUN_COUNT // 2]


def print_header(*columns):
    print()
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def format_duration(seconds):
    if seconds < 0.1:
        return f"{seconds * 1000:.3g} ms"
    return f"{seconds:.3g} s" if seconds < 1000 else f"{seconds:,.0f} s"
