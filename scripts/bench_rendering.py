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
import synthetic_cluster
from bench import Command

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


def seconds(commands: list[Recorded]) -> tuple[float, float]:
    """On the clock, and of CPU."""
    start = os.times()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda one: subprocess.run(one[1], cwd=one[0], capture_output=True, check=False), commands))
    end = os.times()
    cpu = end.children_user + end.children_system - start.children_user - start.children_system
    return end.elapsed - start.elapsed, cpu


def application_set(folder: Path, count: int) -> list[str]:
    """The command that checks an ApplicationSet of `count` elements, each with one refused pod."""
    (folder / "app").mkdir(parents=True)
    bench.stream(folder / "app/pod.yaml", [bench.lone_pod(0, hostPID=True) | {"metadata": {"name": "web"}}])
    source = {"repoURL": "https://git.example/apps", "path": "app"}
    template = {"metadata": {"name": "{{name}}"}, "spec": {"source": source, "destination": {"namespace": "{{name}}"}}}
    elements = [{"name": f"app-{number}"} for number in range(count)]
    spec = {"generators": [{"list": {"elements": elements}}], "template": template}
    bench.stream(
        folder / "set.yaml", [synthetic_cluster.new("argoproj.io/v1alpha1", "ApplicationSet", "all", spec=spec)]
    )
    (folder / ".git").mkdir()
    return ["check", str(folder), "-o", "json", "--level", "baseline"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", type=Path, nargs="+")
    parser.add_argument("--charts", type=Path, action="append", default=[], help="where remote charts are")
    parser.add_argument("--runs", type=int, default=3, help="of each, in turn")
    parser.add_argument("--clearance", type=Path, default=bench.CLEARANCE, help="a release build")
    options = parser.parse_args()
    flags = ["-o", "json", "--platform", "openshift", *(f"--charts={folder}" for folder in options.charts)]
    print("| repository | commands | `check` | the commands alone | ratio | a second run | its share |")
    print("| --- " * 7 + "|")
    for repository in options.repositories:
        check = [str(options.clearance), "check", str(repository), *flags]
        with tempfile.TemporaryDirectory() as scratch:
            commands, runs = recorded(check, Path(scratch).resolve()), []
            for run in range(options.runs):
                os.environ["XDG_CACHE_HOME"] = f"{scratch}/cache-{run}"
                runs.append((*seconds([(None, check)]), seconds([(None, check)])[0], *seconds(commands)))
        ours, our_cpu, again, theirs, their_cpu = (statistics.median(times) for times in zip(*runs, strict=True))
        first = f"{ours:.1f} s | {theirs:.1f} s | {ours / theirs:.2f}; {our_cpu / their_cpu:.2f} by CPU"
        print(f"| {repository.name} | {len(commands)} | {first} | {again:.2f} s | {again / ours:.2f} |", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        many, few = (
            bench.measure([options.clearance, *application_set(Path(scratch, str(count)), count)])
            for count in (5000, 500)
        )
    print(f"\nAn ApplicationSet of 5,000 elements: {many}, {many.seconds / few.seconds:.1f} times as long as 500.")


if __name__ == "__main__":
    main()
