"""The reading of an image."""

import gzip
import hashlib
import io
import json
import tarfile
from pathlib import Path

from .inputs import lone_pod, stream
from .measure import Command, heading, in_turns, row
from .setting import Setting

NAME = "registry.example/large:1"


def write_blob(layout: Path, kind: str, content: bytes) -> dict[str, object]:
    digest = hashlib.sha256(content).hexdigest()
    (layout / "blobs/sha256" / digest).write_bytes(content)
    return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": f"sha256:{digest}", "size": len(content)}


def write_image(layout: Path, source: Path) -> None:
    """One layer of 1 GB, so that nothing is read side by side: 40,000 slices of `source`."""
    (layout / "blobs/sha256").mkdir(parents=True)
    program, size, plain = source.read_bytes(), 25_000, io.BytesIO()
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
    entry["annotations"] = {"org.opencontainers.image.ref.name": NAME}
    (layout / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [entry]}))
    (layout / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')


def run(setting: Setting) -> None:
    heading()
    layout = setting.made("image", write_image, setting.clearance)
    manifest, facts = setting.data / "image-pod.yaml", setting.data / "images.json"
    stream(manifest, [lone_pod(0, containers=[{"name": "app", "image": NAME}])])
    ours: Command = [setting.clearance, "images", manifest, "--images", layout, "--out", facts]
    row("indexing an image of 1 GB", "`tar -tzf`", *in_turns(ours, ["tar", "-tzf", layout / "layer.tar.gz"], runs=3))
    recorded = setting.check(manifest, "--images", str(facts))
    row("its pod, with the file of facts", "without images", *in_turns(recorded, setting.check(manifest), runs=201))
