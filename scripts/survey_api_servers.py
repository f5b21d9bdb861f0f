#!/usr/bin/env python3
"""Rewrites the engine's tables of bootstrap RBAC policy and API resources by asking real API servers.

Needs micromamba and openssl. To cover a new Kubernetes release, add it to RELEASES and run this.
"""

import json
import os
import secrets
import socket
import ssl
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

RELEASES = {17: 5, 18: 8, 20: 3, 21: 2, 22: 4, 23: 6, 24: 3, 25: 3, 29: 4, 30: 3, 31: 4, 32: 3, 33: 4, 34: 3}
"""The newest patch of each minor version that conda-forge has."""

DATA = Path(__file__).resolve().parent.parent / "crates/model/data"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "clearance-tests"
COMMON_LABEL = "kubernetes.io/bootstrapping"

Json = dict[str, Any]
Get = Callable[[str], Json]
Row = tuple[str, ...]
Minors = dict[Row, set[int]]


def program(package: str, version: str, name: str) -> Path:
    """A conda-forge program, from the cache that the tests use too."""
    prefix = CACHE / f"{package}-{version}"
    if not (prefix / ".complete").exists():
        create = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge", "--prefix", str(prefix)]
        subprocess.run([*create, f"{package}={version}"], check=True)
        (prefix / ".complete").touch()
    return prefix / "bin" / name


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def running(path: Path, flags: dict[str, object]) -> Iterator[None]:
    arguments = [f"--{name}={value}" for name, value in flags.items()]
    with subprocess.Popen([path, *arguments], stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


@contextmanager
def api_server(minor: int) -> Iterator[Get]:
    """Runs one release on loopback, and yields a function that reads a path from it."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        key, certificate, tokens = folder / "key", folder / "certificate", folder / "tokens"
        request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=survey"]
        request += ["-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run(["openssl", *request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
        token, port = secrets.token_hex(), free_port()
        tokens.write_text(f"{token},admin,admin,system:masters\n")
        clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        etcd: dict[str, object] = {
            "data-dir": folder / "etcd",
            "listen-client-urls": clients,
            "advertise-client-urls": clients,
            "listen-peer-urls": peers,
        }
        server: dict[str, object] = {
            "etcd-servers": clients,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": port,
            "endpoint-reconciler-type": "none",
            "service-cluster-ip-range": "10.0.0.0/24",
            "authorization-mode": "Node,RBAC",
            "token-auth-file": tokens,
            "tls-cert-file": certificate,
            "tls-private-key-file": key,
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
            "service-account-issuer": "https://kubernetes.default.svc",
            **({"insecure-port": 0} if minor < 20 else {}),
        }
        stack.enter_context(running(program("etcd", "3.4.16", "etcd"), etcd))
        binary = program("kubernetes-server", f"1.{minor}.{RELEASES[minor]}", "kube-apiserver")
        stack.enter_context(running(binary, server))
        https = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=certificate))
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), https)
        opener.addheaders = [("Authorization", f"Bearer {token}")]

        def read(path: str) -> bytes:
            with opener.open(f"https://127.0.0.1:{port}{path}", timeout=60) as response:
                return bytes(response.read())

        await_readiness(read)
        yield lambda path: dict(json.loads(read(path)))


def await_readiness(read: Callable[[str], bytes]) -> None:
    """Readiness includes the hook that writes the bootstrap policy."""
    for _ in range(240):
        try:
            read("/readyz")
        except OSError:
            time.sleep(0.5)
        else:
            return
    sys.exit("the API server did not become ready")


def policy_rows(item: Json) -> Iterator[Row]:
    """What a role or binding holds, a fact to a row."""
    for key, value in item["metadata"].get("labels", {}).items():
        if key != COMMON_LABEL:
            yield "label", key, value
    for selector in item.get("aggregationRule", {}).get("clusterRoleSelectors", []):
        [(key, value)] = selector["matchLabels"].items()
        yield "aggregates", key, value
    for rule in item.get("rules") or []:
        if "nonResourceURLs" in rule:
            yield "urls", ",".join(rule["verbs"]), ",".join(rule["nonResourceURLs"])
        else:
            fields = ("verbs", "apiGroups", "resources", "resourceNames")
            yield "rule", *(",".join(rule[field]) for field in fields if field in rule)
    if role := item.get("roleRef"):
        yield "role", role["kind"], role["name"]
    for subject in item.get("subjects") or []:
        yield "subject", *(subject[field] for field in ("kind", "name", "namespace") if field in subject)


def resource_rows(get: Get) -> Iterator[Row]:
    groups = [(g["name"], f"/apis/{v['groupVersion']}") for g in get("/apis")["groups"] for v in g["versions"]]
    for group, path in [("", "/api/v1"), *groups]:
        for resource in get(path)["resources"]:
            if "/" not in resource["name"]:
                scope = "Namespaced" if resource["namespaced"] else "Cluster"
                yield group, resource["name"], resource["kind"], scope, *resource.get("shortNames", [])


def lines(row: Row, minors: set[int], releases: Iterable[int], indent: str = "") -> Iterator[str]:
    """A row, once for each unbroken run of the surveyed versions that have it."""
    for present, run in groupby(releases, key=minors.__contains__):
        if present:
            versions = list(run)
            yield indent + "\t".join((f"{versions[0]}-{versions[-1]}", *row))


def write_table(name: str, legend: str, releases: Iterable[int], rows: list[str]) -> None:
    head = [
        f"# Written by scripts/{Path(sys.argv[0]).name}. The first column is a range of minor versions.",
        f"# {legend}",
    ]
    surveyed = "\t".join(["surveyed", *map(str, releases)])
    (DATA / name).write_text("\n".join([*head, surveyed, *rows, ""]))


def write_policy(name: str, items: dict[int, list[Json]]) -> None:
    """Writes the roles and bindings of each minor version."""
    objects: Minors = defaultdict(set)
    contents: dict[Row, Minors] = defaultdict(lambda: defaultdict(set))
    releases = sorted(items)
    for minor in reversed(releases):
        for item in items[minor]:
            key = (item["kind"], *(item["metadata"][f] for f in ("name", "namespace") if f in item["metadata"]))
            objects[key].add(minor)
            for row in policy_rows(item):
                contents[key][row].add(minor)
    policy: list[str] = []
    for key in sorted(objects):
        policy += lines(key, objects[key], releases)
        policy += (line for row, minors in contents[key].items() for line in lines(row, minors, releases, "\t"))
    write_table(name, "An object is kind, name, namespace. Its contents are indented.", releases, policy)


def main() -> None:
    items: dict[int, list[Json]] = defaultdict(list)
    resources: Minors = defaultdict(set)
    for minor in reversed(RELEASES):
        print(f"asking 1.{minor}", file=sys.stderr)
        with api_server(minor) as get:
            for kind in ("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"):
                listed = get(f"/apis/rbac.authorization.k8s.io/v1/{kind.lower()}s")["items"]
                items[minor] += ({**item, "kind": kind} for item in listed)
            for row in resource_rows(get):
                resources[row].add(minor)
    write_policy("bootstrap_policy.tsv", items)
    served = [line for row, minors in resources.items() for line in lines(row, minors, RELEASES)]
    legend = "Group, resource, kind, scope, short names; in discovery's order."
    write_table("api_resources.tsv", legend, RELEASES, served)


if __name__ == "__main__":
    main()
