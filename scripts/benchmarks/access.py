"""`access`, the reading of audit logs, and the opening of the pages."""

import json
import os
import random
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from synthetic_cluster import RBAC, new

from .inputs import dump
from .measure import Command, Cost, heading, in_turns, measure, row
from .setting import Setting, has_programs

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


def write_part(path: Path) -> None:
    rng = random.Random(1)
    path.write_text("".join(event(rng, number) for number in range(270_000)))


def write_log(path: Path, part: Path) -> None:
    text = part.read_bytes()
    with path.open("wb") as out:
        out.writelines([text] * (5 * 10**9 // len(text) + 1))


def logs(setting: Setting, facts: Path) -> None:
    """The log repeats one part. `jq` holds a line at a time, so it reads only that part and its time is scaled."""
    part = setting.made("audit-part.log", write_part)
    log, jq = setting.made("audit.log", write_log, part), measure(["jq", "empty", part], runs=1)
    scaled = Cost(jq.seconds * log.stat().st_size / part.stat().st_size, jq.megabytes)
    for work, command in [
        ("`access`", ["access"]),
        ("`migrate rbac` for one account", ["migrate", "rbac", "--account", "team-0/app-1"]),
        ("`migrate rbac` for 5,000 accounts", ["migrate", "rbac"]),
    ]:
        ours = measure([setting.clearance, *command, facts, "--audit-log", log, "-o", "json"], runs=1)
        row(f"{work}, a log of {log.stat().st_size / 1e9:.1f} GB", "`jq empty`", ours, scaled)


def opening(page: Path) -> Cost:
    """From the start of the browser until it has drawn the page, and has ended."""
    with tempfile.TemporaryDirectory() as profile:
        browser: Command = ["chromium", "--headless", "--disable-gpu", f"--user-data-dir={profile}"]
        quiet = ["--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
        sandbox = ["--no-sandbox"] if os.getuid() == 0 else []
        return measure([*browser, *quiet, *sandbox, f"--screenshot={profile}/page.png", page.as_uri()], runs=3)


def pages(setting: Setting, bindings: Path) -> None:
    empty = setting.data / "empty.html"
    empty.write_text("<!doctype html>")
    nothing = opening(empty)
    for name, path, size in [
        ("check", dump(setting, 150_000), "150,000 pods"),
        ("access", bindings, "50,000 bindings"),
    ]:
        page = setting.data / f"{name}.html"
        with page.open("w") as out:
            command: Command = [setting.clearance, name, path, "--platform", "openshift", "-o", "html"]
            subprocess.run(command, stdout=out, check=False)
        work = f"opening the page of `{name}`, {size}, {page.stat().st_size / 1e6:.0f} MB"
        row(work, "an empty page", opening(page), nothing)


def run(setting: Setting) -> None:
    heading()
    many, few = (setting.made(f"access-{count}.json", write_cluster, count) for count in (50_000, 5_000))
    ours: Command = [setting.clearance, "access", many, "-o", "json"]
    row("`access`, 50,000 bindings", "`check`", *in_turns(ours, [setting.clearance, "check", many, "-o", "json"]))
    row("`access`, 50,000 bindings", "5,000", *in_turns(ours, [setting.clearance, "access", few, "-o", "json"]))
    if has_programs("audit logs", "jq"):
        logs(setting, few)
    if has_programs("pages", "chromium"):
        pages(setting, many)
