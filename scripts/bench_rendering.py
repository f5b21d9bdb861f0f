#!/usr/bin/env python3
"""Compares a whole `check` with the `helm` and `kustomize` commands that it runs, and prints a Markdown table.

A first run records those commands and their temporary files. They are then run alone, on all cores.
"""

import argparse
import os
import shlex
import shutil
import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import bench
from bench import Command

RECORDER = """#!/usr/bin/env bash
printf '%s\\0' {program} "$@" > "$(mktemp {scratch}/commands/XXXXXXXX)"
for folder in $(printf '%s\\n' "$@" | grep -o "^$TMPDIR/[^/]*" | sort -u); do cp -a "$folder" {scratch}/kept; done
exec {program} "$@"
"""


def recorded(check: Command, scratch: Path) -> list[list[str]]:
    for name in ("bin", "commands", "kept", "tmp"):
        (scratch / name).mkdir()
    for name in ("helm", "kustomize"):
        recorder, program = scratch / "bin" / name, shutil.which(name) or name
        recorder.write_text(RECORDER.format(program=shlex.quote(program), scratch=shlex.quote(str(scratch))))
        recorder.chmod(0o755)
    variables = {"PATH": f"{scratch / 'bin'}:{os.environ['PATH']}", "TMPDIR": str(scratch / "tmp")}
    subprocess.run(check, env=os.environ | variables, capture_output=True, check=False)
    (scratch / "kept").replace(scratch / "tmp")
    return [file.read_text().split("\0")[:-1] for file in (scratch / "commands").iterdir()]


def seconds(commands: list[list[str]]) -> tuple[float, float]:
    """On the clock, and of CPU."""
    start = os.times()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda command: subprocess.run(command, capture_output=True, check=False), commands))
    end = os.times()
    cpu = end.children_user + end.children_system - start.children_user - start.children_system
    return end.elapsed - start.elapsed, cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", type=Path, nargs="+")
    parser.add_argument("--charts", type=Path, action="append", default=[], help="where remote charts are")
    parser.add_argument("--runs", type=int, default=3, help="of each, in turn")
    parser.add_argument("--clearance", type=Path, default=bench.CLEARANCE, help="a release build")
    options = parser.parse_args()
    flags = ["-o", "json", "--platform", "openshift", *(f"--charts={folder}" for folder in options.charts)]
    print("| repository | commands | `check` | the commands alone | ratio |\n| --- | --- | --- | --- | --- |")
    for repository in options.repositories:
        check = [str(options.clearance), "check", str(repository), *flags]
        with tempfile.TemporaryDirectory() as scratch:
            commands = recorded(check, Path(scratch).resolve())
            runs = [(*seconds([check]), *seconds(commands)) for _ in range(options.runs)]
        ours, our_cpu, theirs, their_cpu = (statistics.median(times) for times in zip(*runs, strict=True))
        ratio = f"{ours / theirs:.2f}; {our_cpu / their_cpu:.2f} by CPU"
        print(f"| {repository.name} | {len(commands)} | {ours:.1f} s | {theirs:.1f} s | {ratio} |", flush=True)


if __name__ == "__main__":
    main()
