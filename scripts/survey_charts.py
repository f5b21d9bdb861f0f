#!/usr/bin/env python3
"""Counts the charts in each folder that `fix -o values` gets admitted, and prints a Markdown table.

Each verdict comes from a `check` of its own with the printed values. `clearance` and `helm` must be on the path.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

TARGETS = {"`restricted`": ["--level", "restricted"], "`restricted-v2`": ["--platform", "openshift"]}
# In Pod Security's words.
HOST_ACCESS = ("host namespaces", "hostPath volumes", "hostPort", "privileged (")
OUTCOMES = ["not rendered", "no workload", "needs the host", "admitted as it is", "admitted with the values", "refused"]


def clearance(*arguments: str | Path) -> str:
    return subprocess.run(["clearance", *arguments], capture_output=True, text=True, check=False).stdout


def workloads(chart: Path, flags: list[str]) -> list[dict[str, Any]] | None:
    """Those that an install creates, which leaves out test hooks. None if the chart does not render."""
    report = json.loads(clearance("check", chart, "-o", "json", *flags) or "null")
    if not report or not report["summary"]["objects"]:
        return None
    hooks = [one["object"] for one in report["findings"] if "only `helm test` creates it" in one["notes"]]
    names = {(one["kind"], one["name"]) for one in hooks}
    return [one for one in report["workloads"] if (one["kind"], one["name"]) not in names]


def are_admitted(found: list[dict[str, Any]]) -> bool:
    return all(one["admitted"] and (not one["scc"] or one["scc"]["policy"] == "restricted-v2") for one in found)


def needs_host(chart: Path, shared: list[str]) -> bool:
    found = workloads(chart, [*shared, "--level", "baseline"]) or []
    return any(text.startswith(HOST_ACCESS) for one in found for text in one["podSecurity"]["violations"])


def outcome(shared: list[str], target: list[str], chart: Path) -> str:
    flags = [*shared, *target]
    before = workloads(chart, flags)
    if not before:
        return "not rendered" if before is None else "no workload"
    if are_admitted(before):
        return "admitted as it is"
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as values:
        values.write(clearance("fix", chart, "-o", "values", *flags))
        values.flush()
        after = workloads(chart, [*flags, "--values", values.name])
    if after and len(after) == len(before) and are_admitted(after):
        return "admitted with the values"
    return "needs the host" if needs_host(chart, shared) else "refused"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="each holds a folder for each chart")
    parser.add_argument("--charts", type=Path, action="append", default=[], help="where else dependencies are")
    options = parser.parse_args()
    shared = ["-n", "shop", *(f"--charts={folder}" for folder in [*options.folders, *options.charts])]
    print(f"| charts | target | {' | '.join(OUTCOMES)} | share |\n{'| --- ' * (len(OUTCOMES) + 3)}|")
    for folder in options.folders:
        files = sorted(folder.glob("*/Chart.yaml"))
        charts = [file.parent for file in files if "type: library" not in file.read_text()]
        for name, target in TARGETS.items():
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                outcomes = list(pool.map(partial(outcome, shared, target), charts))
            for chart, found in zip(charts, outcomes, strict=True):
                print(f"{chart.name}, {name}: {found}", file=sys.stderr)
            counts = Counter(outcomes)
            admitted = counts["admitted as it is"] + counts["admitted with the values"]
            share = admitted / max(admitted + counts["refused"], 1)
            cells = " | ".join(str(counts[one]) for one in OUTCOMES)
            print(f"| {folder.name} | {name} | {cells} | {share:.0%} |", flush=True)


if __name__ == "__main__":
    main()
