"""Inputs that several topics use."""

import json
from collections.abc import Iterable
from pathlib import Path

import synthetic_cluster

from .setting import Setting


def write_dump(path: Path, pods: int, form: str) -> None:
    with path.open("w") as out:
        synthetic_cluster.write(pods, form, out)


def dump(setting: Setting, pods: int, form: str = "json") -> Path:
    return setting.made(f"cluster-{pods}.{form}", write_dump, pods, form)


def stream(path: Path, objects: Iterable[object]) -> None:
    path.write_text("".join(f"---\n{json.dumps(one, indent=1)}\n" for one in objects))


def lone_pod(name: int, **spec: object) -> synthetic_cluster.Object:
    containers = [{"name": "app", "image": f"app:{name}"}]
    return synthetic_cluster.new("v1", "Pod", f"pod-{name}", "shop", spec={"containers": containers, **spec})
