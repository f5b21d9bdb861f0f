#!/usr/bin/env python3
"""Measures `access`, the reading of audit logs and the opening of the pages, and prints a Markdown table. Needs Linux.

`jq` and `chromium` must be on the path.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench import CLEARANCE, ROOT, Command, Cost, apart, dump, measure, row
from synthetic_cluster import RBAC, new

REQUESTS = [
    ("get", "", "configmaps"),
    ("list", "", "pods"),
    ("watch", "apps", "deployments"),
    ("patch", "apps", "deployments"),
    ("update", "coordination.k8s.io", "leases"),
    ("create", "", "events"),
]


def cluster(bindings: int) -> Iterator[object]:
    """Accounts and people with the usual roles or one of their own, and a few administrators among them."""
    rng = random.Random(1)
    for number in range(bindings):
        name, namespace = f"app-{number}", f"team-{number // 100}"
        subject = {"kind": "ServiceAccount", "name": name, "namespace": namespace}
        if number % 4 == 0:
            subject = {"kind": "User", "name": f"user-{number // 8}"}
        else:
            yield new("v1", "ServiceAccount", name, namespace)
        role = {"kind": "ClusterRole", "name": rng.choice(["view", "edit", "admin"])}
        if number % 2:
            role = {"kind": "Role", "name": name}
            rule = {"apiGroups": [""], "resources": [rng.choice(["secrets", "pods", "configmaps"])], "verbs": ["list"]}
            yield new(f"{RBAC}/v1", "Role", name, namespace, rules=[rule])
        if number % 1000 == 1:
            role = {"kind": "ClusterRole", "name": "cluster-admin"}
            yield new(f"{RBAC}/v1", "ClusterRoleBinding", name, roleRef=role, subjects=[subject])
        else:
            yield new(f"{RBAC}/v1", "RoleBinding", name, namespace, roleRef=role, subjects=[subject])


def event(rng: random.Random, number: int) -> str:
    """At level Metadata, as the API server writes it. Every object has a name of its own."""
    account = rng.randrange(5000)
    namespace, (verb, group, resource) = f"team-{account // 100}", rng.choice(REQUESTS)
    target = {"resource": resource, "namespace": rng.choice([namespace, "shared"]), "apiGroup": group}
    name = "" if verb in ("list", "watch") else f"object-{number}"
    groups = ["system:serviceaccounts", f"system:serviceaccounts:{namespace}", "system:authenticated"]
    extra = {f"authentication.kubernetes.io/{key}": [f"{rng.getrandbits(128):x}"] for key in ("pod-uid", "node-uid")}
    time = f"2026-01-{1 + number % 28:02}T10:00:00.{number % 1_000_000:06}Z"
    whole = {
        "kind": "Event",
        "apiVersion": "audit.k8s.io/v1",
        "level": "Metadata",
        "auditID": f"{rng.getrandbits(128):x}",
        "stage": "ResponseComplete",
        "requestURI": f"/apis/{group}/v1/namespaces/{target['namespace']}/{resource}/{name}?timeout=5s",
        "verb": verb,
        "user": {"username": f"system:serviceaccount:{namespace}:app-{account}", "groups": groups, "extra": extra},
        "sourceIPs": ["10.0.0.1"],
        "userAgent": "manager/v0.0.0 (linux/amd64) kubernetes/$Format",
        "objectRef": {**target, "name": name, "apiVersion": "v1"},
        "responseStatus": {"metadata": {}, "code": 200},
        "requestReceivedTimestamp": time,
        "stageTimestamp": time,
        "annotations": {
            "authorization.k8s.io/decision": "allow",
            "authorization.k8s.io/reason": f'RBAC: allowed by RoleBinding "app-{account}/{namespace}"',
        },
    }
    return json.dumps(whole, separators=(",", ":")) + "\n"


def write_cluster(path: Path, bindings: int) -> None:
    path.write_text("\n".join(map(json.dumps, cluster(bindings))))


def write_logs(part: Path, log: Path) -> None:
    rng = random.Random(1)
    text = "".join(event(rng, number) for number in range(270_000)).encode()
    part.write_bytes(text)
    with log.open("wb") as out:
        out.writelines([text] * (5 * 10**9 // len(text) + 1))


def bench_review(program: Path, folder: Path) -> None:
    costs = {}
    for count in (50_000, 5_000):
        path = folder / f"access-{count}.json"
        if not path.exists():
            apart(write_cluster, path, count)
        costs[count] = [measure([program, command, path, "-o", "json"]) for command in ("access", "check")]
    row("`access`, 50,000 bindings", costs[50_000][0], "`check`", costs[50_000][1])
    row("`access`, 50,000 bindings", costs[50_000][0], "5,000", costs[5_000][0])


def bench_log(program: Path, folder: Path) -> None:
    """The log repeats one part. `jq` holds a line at a time, so it reads only that part and its time is scaled."""
    part, log = folder / "audit-part.log", folder / "audit.log"
    if not log.exists():
        apart(write_logs, part, log)
    jq = measure(["jq", "empty", part], runs=1)
    scaled = Cost(jq.seconds * log.stat().st_size / part.stat().st_size, jq.megabytes)
    for work, command in [
        ("`access`", ["access"]),
        ("`migrate rbac` for one account", ["migrate", "rbac", "--account", "team-0/app-1"]),
        ("`migrate rbac` for 5,000 accounts", ["migrate", "rbac"]),
    ]:
        ours = measure([program, *command, folder / "access-5000.json", "--audit-log", log, "-o", "json"], runs=1)
        row(f"{work}, a log of {log.stat().st_size / 1e9:.1f} GB", ours, "`jq empty`", scaled)


def bench_pages(program: Path, folder: Path, pods: Path) -> None:
    """From the start of the browser until it has drawn the page, and has ended."""

    def opening(page: Path) -> Cost:
        with tempfile.TemporaryDirectory() as profile:
            browser: Command = ["chromium", "--headless", "--disable-gpu", f"--user-data-dir={profile}"]
            sandbox = ["--no-sandbox"] if os.getuid() == 0 else []
            return measure([*browser, *sandbox, f"--screenshot={profile}/page.png", page.as_uri()], runs=3)

    empty = folder / "empty.html"
    empty.write_text("<!doctype html>")
    nothing = opening(empty)
    for command, path, size in [
        ("check", pods, "150,000 pods"),
        ("access", folder / "access-50000.json", "50,000 bindings"),
    ]:
        page = folder / f"{command}.html"
        with page.open("w") as out:
            subprocess.run([program, command, path, "--platform", "openshift", "-o", "html"], stdout=out, check=False)
        work = f"opening the page of `{command}`, {size}, {page.stat().st_size / 1e6:.0f} MB"
        row(work, opening(page), "an empty page", nothing)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=CLEARANCE, help="a release build")
    parser.add_argument("--data", type=Path, default=ROOT / "target" / "bench", help="where inputs are made and kept")
    parser.add_argument("--pods", type=Path, help="a dump of 150,000 pods, if one is at hand")
    options = parser.parse_args()
    folder = options.data.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    print("| work | clearance | compared with | its cost | ratio |\n| --- | --- | --- | --- | --- |")
    bench_review(options.program, folder)
    bench_log(options.program, folder)
    bench_pages(options.program, folder, options.pods or dump(folder, 150_000, "json"))


if __name__ == "__main__":
    main()
