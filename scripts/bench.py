#!/usr/bin/env python3
"""Measures a release build against its peers in one run, and prints a Markdown table. Needs Linux.

`jq` must be on the path. With --corpus, so must `trivy` and `checkov`, which run without a network.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import synthetic_cluster

ROOT = Path(__file__).resolve().parent.parent
CLEARANCE = ROOT / "target/release/clearance"
SKIP_JSON = ROOT / "scripts/skip-json"
Command = Sequence[str | Path]


@dataclass
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        duration = f"{self.seconds:.2f} s" if self.seconds >= 0.1 else f"{self.seconds * 1000:.1f} ms"
        return f"{duration}, {self.megabytes:.0f} MB"


def once(command: Command, piped: Path | None) -> Cost:
    start = time.perf_counter()
    feeder = subprocess.Popen(["cat", piped], stdout=subprocess.PIPE) if piped else None
    stdin = feeder.stdout if feeder else subprocess.DEVNULL
    process = subprocess.Popen(command, stdin=stdin, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if feeder:
        feeder.wait()
    # 1 means findings.
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"failed: {command}")
    return Cost(seconds, usage.ru_maxrss * 1024 / 1e6)


def measure(command: Command, runs: int = 5, piped: Path | None = None) -> Cost:
    """The median time and the highest peak of memory."""
    costs = [once(command, piped) for _ in range(runs)]
    return Cost(statistics.median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))


def check(path: str | Path, *flags: str) -> Command:
    return [CLEARANCE, "check", path, "-o", "json", "--platform", "openshift", *flags]


def row(work: str, ours: Cost, peer: str, theirs: Cost) -> None:
    ratio = theirs.seconds / ours.seconds
    verdict = f"{ratio:.{0 if ratio > 20 else 2}f} times as fast" if ratio >= 1 else f"{1 / ratio:.2f} times as long"
    print(f"| {work} | {ours} | {peer} | {theirs} | {verdict} |", flush=True)


def dump(folder: Path, pods: int, form: str) -> Path:
    path = folder / f"cluster-{pods}.{form}"
    if not path.exists():
        with path.with_suffix(".part").open("w") as out:
            synthetic_cluster.write(pods, form, out)
        path.with_suffix(".part").rename(path)
    return path


def bench_corpus(corpus: Path) -> None:
    ours = measure(check(corpus), runs=21)
    trivy = ["trivy", "config", "--skip-check-update", "--misconfig-scanners", "kubernetes", "-f", "json"]
    checkov = ["checkov", "--framework", "kubernetes", "--skip-download", "-o", "json", "-d"]
    for name, command in [("trivy config", trivy), ("checkov", checkov)]:
        row("real manifests", ours, f"`{name}`", measure(["unshare", "-rn", *command, corpus], runs=1))


def bench_dumps(folder: Path) -> None:
    large, small = dump(folder, 150_000, "json"), dump(folder, 15_000, "json")
    ours = measure(check(large))
    work = "150,000 pods, JSON"
    jq = measure(["jq", "empty", large], runs=1)
    row(work, ours, "`jq empty`", jq)
    row(work, ours, "a `serde_json` pass", measure([SKIP_JSON / "target/release/examples/skip_json", large], runs=3))
    row(work, ours, "without `--platform openshift`", measure([CLEARANCE, "check", large, "-o", "json"]))
    row(work, ours, "15,000 pods", measure(check(small)))
    row(work, ours, "on one core", measure(["taskset", "-c", "0", *check(large)], runs=3))
    row("the same from a pipe", measure(check("-"), runs=3, piped=large), "`jq empty`, from the file", jq)
    row("the same as one YAML `List`", measure(check(dump(folder, 150_000, "yaml")), runs=3), "as JSON", ours)
    who_can: Command = [CLEARANCE, "who-can", "use", "scc/anyuid", "--platform", "openshift", "--with", large]
    row("`who-can` on the same", measure(who_can), "`check`", ours)


def pod(name: int) -> str:
    spec = {"hostPID": True, "containers": [{"name": "app", "image": f"app:{name}"}]}
    return json.dumps(synthetic_cluster.new("v1", "Pod", f"pod-{name}", spec=spec), indent=1)


def findings(path: Path, count: int) -> None:
    path.write_text("\n---\n".join(map(pod, range(count))))


def files(path: Path, count: int) -> None:
    for name in range(count):
        (path / str(name // 100)).mkdir(parents=True, exist_ok=True)
        (path / str(name // 100) / f"{name}.json").write_text(pod(name))


def bindings(path: Path, count: int) -> None:
    def binding(name: int) -> str:
        role = {"kind": "ClusterRole", "name": "system:openshift:scc:anyuid"}
        subjects = [{"kind": "ServiceAccount", "name": f"account-{name}"}]
        version = f"{synthetic_cluster.RBAC}/v1"
        return json.dumps(synthetic_cluster.new(version, "RoleBinding", f"b-{name}", roleRef=role, subjects=subjects))

    path.write_text("\n".join([*map(binding, range(count)), *map(pod, range(count // 10))]))


def applications(path: Path, count: int) -> None:
    path.mkdir()
    for name in range(count):
        others, template = synthetic_cluster.application(random.Random(name), f"app-{name}", "shop")
        grant = synthetic_cluster.new(
            f"{synthetic_cluster.RBAC}/v1",
            "RoleBinding",
            f"scc-{name}",
            "shop",
            roleRef={"kind": "ClusterRole", "name": "system:openshift:scc:nonroot-v2"},
            subjects=[{"kind": "ServiceAccount", "name": f"app-{name}"}],
        )
        (path / f"{name}.json").write_text("\n".join(map(json.dumps, [*others, grant, template])))


def bench_growth(folder: Path) -> None:
    makers: list[tuple[int, str, Callable[[Path, int], None]]] = [
        (50_000, "findings in one file", findings),
        (50_000, "files", files),
        (50_000, "bindings", bindings),
        (20_000, "applications in one namespace, a file each", applications),
    ]
    for most, name, make in makers:
        costs = []
        for count in (most, most // 10):
            path = folder / f"{make.__name__}-{count}"
            if not path.exists():
                make(path, count)
            costs.append(measure(check(path)))
        row(f"{most:,} {name}", costs[0], f"{most // 10:,}", costs[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, help="a folder of real manifests")
    parser.add_argument("--data", type=Path, default=ROOT / "target" / "bench", help="where inputs are made and kept")
    options = parser.parse_args()
    subprocess.run(["cargo", "build", "--release"], cwd=ROOT, check=True)
    subprocess.run(["cargo", "build", "--release", "--examples"], cwd=SKIP_JSON, check=True)
    options.data.mkdir(parents=True, exist_ok=True)

    print("| work | clearance | compared with | its cost | ratio |\n| --- | --- | --- | --- | --- |")
    small = measure(check(ROOT / "examples" / "shop" / "web.yaml"), runs=201)
    row("one small file", small, "`clearance --version`", measure([CLEARANCE, "--version"], runs=201))
    if options.corpus:
        bench_corpus(options.corpus)
    bench_dumps(options.data)
    bench_growth(options.data)


if __name__ == "__main__":
    main()
