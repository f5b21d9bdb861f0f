"""A whole `check` of a repository, against the `helm` and `kustomize` commands that it runs.

A first run records those commands and their temporary files. They are then run alone, on all cores.
"""

import os
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .measure import Command, heading
from .setting import Setting, has_programs, left_out

RECORDER = """#!/usr/bin/env bash
printf '%s\\0' "$PWD" {program} "$@" > "$(mktemp {scratch}/commands/XXXXXXXX)"
cp -a "$PWD" {scratch}/kept
exec {program} "$@"
"""
# A folder, and a command that runs in it.
Recorded = tuple[str | None, list[str]]


def recorded(check: Command, scratch: Path) -> list[Recorded]:
    for name in ("bin", "commands", "kept", "tmp"):
        (scratch / name).mkdir()
    for name in ("helm", "kustomize"):
        recorder, program = scratch / "bin" / name, shutil.which(name) or name
        recorder.write_text(RECORDER.format(program=shlex.quote(program), scratch=shlex.quote(str(scratch))))
        recorder.chmod(0o755)
    variables = {"PATH": f"{scratch / 'bin'}:{os.environ['PATH']}", "TMPDIR": str(scratch / "tmp")}
    subprocess.run([*check, "--no-cache"], env=os.environ | variables, capture_output=True, check=False)
    (scratch / "kept").replace(scratch / "tmp")
    words = (file.read_text().split("\0")[:-1] for file in (scratch / "commands").iterdir())
    return [(folder, command) for folder, *command in words]


def seconds(commands: Sequence[Recorded]) -> float:
    start = time.perf_counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda one: subprocess.run(one[1], cwd=one[0], capture_output=True, check=False), commands))
    return time.perf_counter() - start


def run(setting: Setting) -> None:
    if not setting.repository:
        return left_out("rendering", "--repository")
    if not has_programs("rendering", "helm", "kustomize"):
        return None
    heading("repository", "commands", "`check`", "the commands alone", "ratio", "a second `check`", "its share")
    for repository in setting.repository:
        check = list(map(str, setting.check(repository, *(f"--charts={folder}" for folder in setting.charts))))
        with tempfile.TemporaryDirectory() as scratch:
            commands, runs = recorded(check, Path(scratch).resolve()), []
            for turn in range(3):
                with_cache = [(None, ["env", f"XDG_CACHE_HOME={scratch}/cache-{turn}", *check])]
                runs.append((seconds(with_cache), seconds(with_cache), seconds(commands)))
        ours, again, theirs = (statistics.median(times) for times in zip(*runs, strict=True))
        first = f"{ours:.1f} s | {theirs:.1f} s | {ours / theirs:.2f}"
        print(f"| {repository.name} | {len(commands)} | {first} | {again:.2f} s | {again / ours:.2f} |", flush=True)
    return None
