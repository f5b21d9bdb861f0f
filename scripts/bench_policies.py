#!/usr/bin/env python3
"""Measures the policy engines against `kyverno` and `opa`, which must be on the path, and prints a Markdown table.

Each list names one file of policies on a line, relative to the folder with the libraries' checkouts.
"""

import argparse
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from os import wait4, waitstatus_to_exitcode
from pathlib import Path

import bench
import synthetic_cluster
from bench import Command
from synthetic_cluster import Object


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.cpu_seconds:.2f} s of CPU, {self.megabytes:.0f} MB"


def once(command: Command) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    _, status, usage = wait4(process.pid, 0)
    # 1 means findings.
    if waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"failed: {command[:3]}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def measure(command: Command, runs: int) -> Cost:
    """The median times and the highest peak of memory."""
    costs = [once(command) for _ in range(runs)]
    seconds, cpu = statistics.median(c.seconds for c in costs), statistics.median(c.cpu_seconds for c in costs)
    return Cost(seconds, cpu, max(cost.megabytes for cost in costs))


def row(work: str, ours: Cost, peer: str, theirs: Cost) -> None:
    ratios = theirs.seconds / ours.seconds, theirs.cpu_seconds / ours.cpu_seconds
    if ratios[1] >= 1:
        verdict = f"{ratios[0]:.1f} times as fast; {ratios[1]:.1f} by CPU"
    else:
        verdict = f"{1 / ratios[0]:.1f} times as long; {1 / ratios[1]:.1f} by CPU"
    print(f"| {work} | {ours} | {peer} | {theirs} | {verdict} |", flush=True)


def workload(number: int, is_pod: bool) -> Object:
    name = f"app-{number}"
    spec = synthetic_cluster.application(random.Random(number), name, "default")[1]["spec"]
    del spec["nodeName"]
    metadata = {"name": name, "namespace": "default", "labels": {"app": name}}
    if is_pod:
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
    template = {"metadata": {"labels": {"app": name}}, "spec": spec}
    body = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": body}


def written(path: Path, objects: list[Object]) -> Path:
    bench.stream(path, objects)
    return path


def check(program: Path, subjects: Path, policies: list[Path]) -> Command:
    return [program, "check", subjects, "-o", "json", *(f"--with={path}" for path in policies)]


def against_kyverno(program: Path, policies: list[Path], count: int, scratch: Path, what: str) -> None:
    subjects = written(scratch / "workloads.yaml", [workload(number, number % 2 == 0) for number in range(count)])
    theirs = measure(["kyverno", "apply", *policies, "--resource", subjects], runs=1)
    ours = measure(check(program, subjects, policies), runs=5)
    row(f"{len(policies)} {what}, {count:,} workloads", ours, "`kyverno apply`", theirs)


def parsed(path: Path) -> Object:
    done = subprocess.run(["opa", "eval", "--format=raw", "--input", path, "input"], capture_output=True, check=True)
    document: Object = json.loads(done.stdout)
    return document


def with_rego_only(template: Object) -> Object:
    """Takes the CEL out of a template, and returns what holds its Rego."""
    target: Object = template["spec"]["targets"][0]
    if "code" not in target:
        return target
    target["code"] = [entry for entry in target["code"] if entry["engine"] == "Rego"]
    source: Object = target["code"][0]["source"] if target["code"] else target
    return source


def write_modules(kind: str, source: Object, folder: Path) -> None:
    """Gives the template and its libraries packages of their own, as Gatekeeper does."""
    imports = "\nimport rego.v1" if source.get("version") == "v1" else ""
    main = re.sub(r"(?m)^package .*", f"package templates.{kind}{imports}", source["rego"])
    libraries = [re.sub(r"(?m)^package (lib.*)", rf"package {kind}.\1{imports}", one) for one in source.get("libs", [])]
    for number, module in enumerate([main, *libraries]):
        (folder / f"{kind}-{number}.rego").write_text(module.replace("data.lib", f"data.{kind}.lib"))


def is_for_pods(constraint: Object) -> bool:
    match = constraint["spec"].get("match", {})
    kinds = [kind for entry in match.get("kinds", [{"kinds": ["*"]}]) for kind in entry["kinds"]]
    return bool({"Pod", "*"} & set(kinds)) and "default" in match.get("namespaces", ["default"])


def against_opa(program: Path, policies: list[Path], count: int, scratch: Path) -> None:
    documents, pods = [parsed(path) for path in policies], [workload(number, True) for number in range(count)]
    (modules := scratch / "modules").mkdir()
    rules = ["package driver"]
    for document in documents:
        if document["kind"] == "ConstraintTemplate":
            write_modules(document["spec"]["crd"]["spec"]["names"]["kind"], with_rego_only(document), modules)
        elif is_for_pods(document):
            given = f'{{"review": review, "parameters": {json.dumps(document["spec"].get("parameters", {}))}}}'
            violation = f"data.templates.{document['kind']}.violation[one] with input as {given}"
            rules.append(f"found[[at, {len(rules)}, one.msg]] {{\nreview := input[at]\n{violation}\n}}")
    (modules / "driver.rego").write_text("\n".join(rules))
    kind = {"group": "", "version": "v1", "kind": "Pod"}
    reviews = [{"kind": kind, "operation": "CREATE", "namespace": "default", "object": pod} for pod in pods]
    (scratch / "reviews.json").write_text(json.dumps(reviews))
    opa: Command = ["opa", "eval", "--v0-compatible", "--fail", "-d", modules, "-i", scratch / "reviews.json"]
    theirs, subjects = measure([*opa, "data.driver.found"], runs=1), written(scratch / "pods.yaml", pods)
    constraints = sum(document["kind"] != "ConstraintTemplate" for document in documents)
    ours = measure(check(program, subjects, [written(scratch / "rego.yaml", documents)]), runs=3)
    row(f"{constraints} constraints in Rego, {count:,} pods", ours, "`opa eval`", theirs)
    row(
        "the same, in CEL where a template has both", measure(check(program, subjects, policies), 3), "the same", theirs
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, help="the folder with the checkouts")
    for name in ("kyverno", "kyverno-cel", "gatekeeper"):
        parser.add_argument(f"--{name}", type=Path, metavar="LIST")
    parser.add_argument("--dump", type=Path, metavar="LIST", help="policies for the dump of 150,000 pods")
    parser.add_argument("--workloads", type=int, default=1000, help="a tenth of them for --kyverno-cel")
    parser.add_argument("--clearance", type=Path, help="a release build [default: build one]")
    parser.add_argument("--data", type=Path, default=bench.ROOT / "target" / "bench", help="where the dump is kept")
    options = parser.parse_args()
    if not options.clearance:
        subprocess.run(["cargo", "build", "--release"], cwd=bench.ROOT, check=True)
    program, count = options.clearance or bench.CLEARANCE, options.workloads

    def listed(path: Path) -> list[Path]:
        return [options.sources / line for line in path.read_text().split()]

    print("| work | clearance | compared with | its cost | ratio |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        if options.kyverno:
            against_kyverno(program, listed(options.kyverno), count, Path(scratch), "Kyverno policies")
        if options.kyverno_cel:
            against_kyverno(program, listed(options.kyverno_cel), count // 10, Path(scratch), "Kyverno policies in CEL")
        if options.gatekeeper:
            against_opa(program, listed(options.gatekeeper), count, Path(scratch))
    if options.dump:
        options.data.mkdir(parents=True, exist_ok=True)
        dump, policies = bench.dump(options.data, 150_000, "json"), listed(options.dump)
        without, ours = measure(check(program, dump, []), runs=3), measure(check(program, dump, policies), runs=1)
        row(f"{len(policies)} Kyverno policies, 150,000 pods", ours, "no policies", without)


if __name__ == "__main__":
    main()
