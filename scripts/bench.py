#!/usr/bin/env python3
"""Measures a release build against its peers in one run, and prints a Markdown table. Needs Linux.

`jq` must be on the path. With --corpus, so must `trivy` and `checkov`, which run without a network.
"""

import argparse
import gzip
import hashlib
import io
import json
import os
import random
import statistics
import subprocess
import sys
import tarfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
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


def summary(costs: Sequence[Cost]) -> Cost:
    """The median time and the highest peak of memory."""
    return Cost(statistics.median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))


def measure(command: Command, runs: int = 5, piped: Path | None = None) -> Cost:
    return summary([once(command, piped) for _ in range(runs)])


def apart(make: Callable[..., None], *arguments: object) -> None:
    """Makes an input in another process: a child starts with its parent's peak of memory, so this one stays small."""
    with ProcessPoolExecutor(1) as other:
        other.submit(make, *arguments).result()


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


def bench_earlier(program: Path, work: str, path: Path, runs: int) -> None:
    """The two take turns, since the machine's speed drifts."""
    for flags in (["-o", "json", "--platform", "openshift"], []):
        turns = [[once([one, "check", path, *flags], None) for one in (CLEARANCE, program)] for _ in range(runs)]
        ours, theirs = map(summary, zip(*turns, strict=True))
        row(work if flags else f"{work}, as text and on Kubernetes", ours, "the earlier build", theirs)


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


def stream(path: Path, objects: Iterable[object]) -> None:
    path.write_text("".join(f"---\n{json.dumps(one, indent=1)}\n" for one in objects))


def lone_pod(name: int, **spec: object) -> synthetic_cluster.Object:
    containers = [{"name": "app", "image": f"app:{name}"}]
    return synthetic_cluster.new("v1", "Pod", f"pod-{name}", "shop", spec={"containers": containers, **spec})


def grants(path: Path, count: int) -> None:
    stream(path, (lone_pod(name, hostPID=True, serviceAccountName=f"account-{name}") for name in range(count)))


def containers(path: Path, count: int) -> None:
    stream(path, [lone_pod(0, containers=[{"name": f"app-{name}", "image": "app"} for name in range(count)])])


def errors(path: Path, count: int) -> None:
    user = 'User "system:serviceaccount:ops:web"'
    scope = 'in API group "" in the namespace "shop"'
    path.write_text("".join(f'{user} cannot list resource "kind{name}" {scope}\n' for name in range(count)))


def shared_account(path: Path, count: int) -> None:
    role = {"kind": "ClusterRole", "name": "system:openshift:scc:anyuid"}
    subjects = [{"kind": "ServiceAccount", "name": "default"}]
    version = f"{synthetic_cluster.RBAC}/v1"
    given = (
        synthetic_cluster.new(version, "RoleBinding", f"b-{name}", "shop", roleRef=role, subjects=subjects)
        for name in range(count)
    )
    stream(path, [*given, *(lone_pod(name, securityContext={"runAsUser": name}) for name in range(count))])


def unbound_claims(path: Path, count: int) -> None:
    objects: list[object] = []
    for name in range(count):
        offered = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Ti"}, "nfs": {"path": "/"}}
        wanted = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": f"{name + 1}Ki"}}}
        objects += [
            synthetic_cluster.new("v1", "PersistentVolume", f"volume-{name}", spec=offered),
            synthetic_cluster.new("v1", "PersistentVolumeClaim", f"claim-{name}", "shop", spec=wanted),
            lone_pod(name, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": f"claim-{name}"}}]),
        ]
    stream(path, objects)


def fix(*flags: str) -> Callable[[Path], Command]:
    return lambda path: [CLEARANCE, "fix", *flags, path]


GROWTH: list[tuple[int, str, Callable[[Path, int], None], Callable[[Path], Command]]] = [
    (50_000, "findings in one file", findings, check),
    (50_000, "files", files, check),
    (50_000, "bindings", bindings, check),
    (20_000, "applications in one namespace, a file each", applications, check),
    (20_000, "pods of one account, and as many bindings that give it an SCC", shared_account, check),
    (20_000, "unbound claims, and as many volumes that do not fit", unbound_claims, check),
    (10_000, "workloads for which `fix` writes a grant", grants, fix("--platform", "openshift")),
    (10_000, "containers that `fix` edits in one pod", containers, fix("--level", "restricted")),
    (10_000, "errors for `fix --from-error`", errors, fix("--from-error")),
]


def bench_growth(folder: Path) -> None:
    for most, name, make, command in GROWTH:
        costs = []
        for count in (most, most // 10):
            path = folder / f"{make.__name__}-{count}"
            if not path.exists():
                apart(make, path, count)
            costs.append(measure(command(path)))
        row(f"{most:,} {name}", costs[0], f"{most // 10:,}", costs[1])


def write_blob(layout: Path, kind: str, content: bytes) -> dict[str, object]:
    digest = hashlib.sha256(content).hexdigest()
    (layout / "blobs/sha256" / digest).write_bytes(content)
    return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": f"sha256:{digest}", "size": len(content)}


def write_image(layout: Path, name: str) -> None:
    """One layer of 1 GB, so that nothing is read side by side: 40,000 slices of this program."""
    (layout / "blobs/sha256").mkdir(parents=True)
    program, size, plain = CLEARANCE.read_bytes(), 25_000, io.BytesIO()
    with tarfile.open(fileobj=plain, mode="w") as archive:
        for number in range(40_000):
            member, start = tarfile.TarInfo(f"usr/{number // 100}/{number}"), number * size % (len(program) - size)
            member.size, member.mode = size, 0o755
            archive.addfile(member, io.BytesIO(program[start : start + size]))
    packed = gzip.compress(plain.getvalue(), compresslevel=1)
    (layout / "layer.tar.gz").write_bytes(packed)
    rootfs = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(plain.getvalue()).hexdigest()}"]}
    config = {"architecture": "amd64", "os": "linux", "config": {"Cmd": ["/usr/0/0"]}, "rootfs": rootfs}
    manifest = {
        "schemaVersion": 2,
        "config": write_blob(layout, "config.v1+json", json.dumps(config).encode()),
        "layers": [write_blob(layout, "layer.v1.tar+gzip", packed)],
    }
    entry = write_blob(layout, "manifest.v1+json", json.dumps(manifest).encode())
    entry["annotations"] = {"org.opencontainers.image.ref.name": name}
    (layout / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [entry]}))
    (layout / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')


def bench_images(folder: Path) -> None:
    layout, manifest, facts = folder / "image", folder / "image-pod.yaml", folder / "images.json"
    if not layout.exists():
        apart(write_image, layout, "registry.example/large:1")
    stream(manifest, [lone_pod(0, containers=[{"name": "app", "image": "registry.example/large:1"}])])
    ours = measure([CLEARANCE, "images", manifest, "--images", layout, "--out", facts], runs=3)
    row("indexing an image of 1 GB", ours, "`tar -tzf`", measure(["tar", "-tzf", layout / "layer.tar.gz"], runs=3))
    recorded = measure(check(manifest, "--images", str(facts)), runs=201)
    row("its pod, with the file of facts", recorded, "without images", measure(check(manifest), runs=201))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, help="a folder of real manifests")
    parser.add_argument("--data", type=Path, default=ROOT / "target" / "bench", help="where inputs are made and kept")
    parser.add_argument("--earlier", type=Path, help="a release build of another commit, to compare with")
    options = parser.parse_args()
    subprocess.run(["cargo", "build", "--release"], cwd=ROOT, check=True)
    subprocess.run(["cargo", "build", "--release", "--examples"], cwd=SKIP_JSON, check=True)
    options.data.mkdir(parents=True, exist_ok=True)

    print("| work | clearance | compared with | its cost | ratio |\n| --- | --- | --- | --- | --- |")
    small = measure(check(ROOT / "examples" / "shop" / "web.yaml"), runs=201)
    row("one small file", small, "`clearance --version`", measure([CLEARANCE, "--version"], runs=201))
    if options.corpus:
        bench_corpus(options.corpus)
    if options.earlier and options.corpus:
        bench_earlier(options.earlier, "real manifests", options.corpus, runs=101)
    if options.earlier:
        bench_earlier(options.earlier, "150,000 pods, JSON", dump(options.data, 150_000, "json"), runs=9)
    bench_images(options.data)
    bench_dumps(options.data)
    bench_growth(options.data)


if __name__ == "__main__":
    main()
