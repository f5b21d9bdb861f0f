#!/usr/bin/env python3
"""Writes a synthetic cluster in the form of `kubectl get -A -o json` or `-o yaml`. One size gives one output."""

import argparse
import json
import random
import sys
import textwrap
from collections.abc import Iterator
from typing import Any, TextIO

Object = dict[str, Any]
RBAC = "rbac.authorization.k8s.io"
CREATED = "2026-03-02T08:00:00Z"
# Stand-ins for what differs between replicas, so that each template is serialised once.
SUFFIX, NODE = "xsuffixx", "xnodex"


def new(api_version: str, kind: str, name: str, namespace: str = "", **fields: object) -> Object:
    metadata = {"name": name, "creationTimestamp": CREATED, "resourceVersion": "48213377", "uid": f"uid-{name}"}
    if namespace:
        metadata["namespace"] = namespace
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def container(rng: random.Random, name: str, volumes: list[Object], hardened: bool) -> Object:
    return {
        "name": name,
        "image": f"registry.example/{name}:2.{rng.randrange(50)}",
        "imagePullPolicy": "IfNotPresent",
        "env": [{"name": f"OPTION_{n}", "value": f"v{rng.getrandbits(40):x}"} for n in range(rng.randrange(8))],
        "ports": [{"name": "http", "containerPort": 8080, "protocol": "TCP"}],
        "livenessProbe": {"httpGet": {"path": "/healthz", "port": 8080, "scheme": "HTTP"}, "timeoutSeconds": 1},
        "resources": {"requests": {"cpu": "50m", "memory": "128Mi"}, "limits": {"memory": "1Gi"}},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}} if hardened else {},
        "volumeMounts": [{"name": volume["name"], "mountPath": f"/srv/{n}"} for n, volume in enumerate(volumes)],
    }


def storage(rng: random.Random, app: str, namespace: str) -> list[Object]:
    shared = {"accessModes": ["ReadWriteMany" if rng.random() < 0.2 else "ReadWriteOnce"], "storageClassName": "shares"}
    source = {"csi": {"driver": "shares.example", "volumeHandle": app}, "capacity": {"storage": "10Gi"}}
    return [
        new("v1", "PersistentVolumeClaim", app, namespace, spec={**shared, "volumeName": app}),
        new(
            "v1", "PersistentVolume", app, spec={**shared, **source, "claimRef": {"namespace": namespace, "name": app}}
        ),
    ]


def application(rng: random.Random, app: str, namespace: str) -> tuple[list[Object], Object]:
    """An application's other objects, and the template of its pods."""
    rule = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list"]}
    subject = {"kind": "ServiceAccount", "namespace": namespace, "name": app}
    role = {"apiGroup": RBAC, "kind": "Role", "name": app}
    others = [
        new("v1", "ServiceAccount", app, namespace),
        new(f"{RBAC}/v1", "Role", app, namespace, rules=[rule]),
        new(f"{RBAC}/v1", "RoleBinding", app, namespace, roleRef=role, subjects=[subject]),
    ]
    draw = rng.random()
    hardened = draw < 0.55
    context: Object = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}} if hardened else {}
    volumes: list[Object] = [
        {"name": "settings", "configMap": {"name": app}},
        {"name": "tls", "secret": {"secretName": app}},
        {"name": f"kube-api-access-{SUFFIX}", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}},
    ]
    if draw > 0.95:
        volumes.append({"name": "journal", "hostPath": {"path": "/var/log"}})
    if rng.random() < 0.15:
        context["fsGroup"] = 3000
        volumes.append({"name": "state", "persistentVolumeClaim": {"claimName": app}})
        others += storage(rng, app, namespace)
    containers = [container(rng, name, volumes, hardened) for name in [app, "proxy"][: rng.choice([1, 1, 2])]]
    taints = [f"node.kubernetes.io/{name}" for name in ("not-ready", "unreachable")]
    spec = {
        "containers": containers,
        "volumes": volumes,
        "securityContext": context,
        "serviceAccountName": app,
        "nodeName": NODE,
        "tolerations": [{"key": key, "operator": "Exists", "effect": "NoExecute"} for key in taints],
    }
    running = {"ready": True, "restartCount": 0, "state": {"running": {"startedAt": CREATED}}}
    status = {
        "phase": "Running",
        "conditions": [{"type": t, "status": "True", "lastTransitionTime": CREATED} for t in ("Ready", "PodScheduled")],
        "containerStatuses": [
            {"name": c["name"], "containerID": "cri-o://" + "5e" * 32, **running} for c in containers
        ],
    }
    pod = new("v1", "Pod", f"{app}-{SUFFIX}", namespace, spec=spec, status=status)
    pod["metadata"]["labels"] = {"app": app}
    pod["metadata"]["ownerReferences"] = [
        {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": app, "controller": True}
    ]
    return others, pod


def block_lines(value: object) -> list[str]:
    """The lines of a mapping or list that is not empty, in the block style of `kubectl`."""
    lines = []
    if isinstance(value, dict):
        for key, inner in sorted(value.items()):
            if inner and isinstance(inner, dict | list):
                indent = "  " if isinstance(inner, dict) else ""
                lines += [f"{key}:", *(indent + line for line in block_lines(inner))]
            else:
                lines.append(f"{key}: {block_lines(inner)[0] if inner else json.dumps(inner)}")
    elif isinstance(value, list):
        for item in value:
            first, *rest = block_lines(item)
            lines += [f"- {first}", *(f"  {line}" for line in rest)]
    else:
        is_plain = isinstance(value, str) and value[:1].isalpha() and value != "True"
        lines.append(str(value) if is_plain else json.dumps(value))
    return lines


def items(pods: int, form: str) -> Iterator[str]:
    def text(item: Object) -> str:
        if form == "yaml":
            return "\n".join(block_lines([item]))
        return textwrap.indent(json.dumps(item, indent=4, sort_keys=True), " " * 8)

    rng = random.Random(pods)
    nodes, namespaces = pods // 30 + 1, pods // 100 + 1
    yield text(new("storage.k8s.io/v1", "CSIDriver", "shares.example", spec={"fsGroupPolicy": "File"}))
    yield text(new("storage.k8s.io/v1", "StorageClass", "shares", provisioner="shares.example"))
    yield from (text(new("v1", "Node", f"node-{n}")) for n in range(nodes))
    for n in range(namespaces):
        namespace = new("v1", "Namespace", f"project-{n}")
        namespace["metadata"]["annotations"] = {
            "openshift.io/sa.scc.uid-range": f"{1_000_000_000 + 10_000 * n}/10000",
            "openshift.io/sa.scc.mcs": f"s0:c{100 + n // 100},c{n % 100}",
        }
        yield text(namespace)
    while pods > 0:
        others, pod = application(rng, f"app-{pods}", f"project-{rng.randrange(namespaces)}")
        yield from map(text, others)
        template, replicas = text(pod), min(pods, rng.choice([1, 1, 2, 2, 3, 6, 20]))
        for _ in range(replicas):
            yield template.replace(SUFFIX, f"{rng.getrandbits(32):08x}").replace(NODE, f"node-{rng.randrange(nodes)}")
        pods -= replicas


def write(pods: int, form: str, out: TextIO) -> None:
    head, separator, tail = {
        "json": ('{\n    "apiVersion": "v1",\n    "items": [\n', ",\n", '\n    ],\n    "kind": "List"\n}\n'),
        "yaml": ("apiVersion: v1\nitems:\n", "\n", "\nkind: List\n"),
    }[form]
    out.writelines((separator if position else head) + item for position, item in enumerate(items(pods, form)))
    out.write(tail)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pods", type=int)
    parser.add_argument("form", choices=["json", "yaml"], nargs="?", default="json")
    options = parser.parse_args()
    write(options.pods, options.form, sys.stdout)
