#!/usr/bin/env python3
"""Compares `clearance check` with a real kubelet, on seeded pods with random mounts, keys and identities.

    compare_node.py cases SEED COUNT > cases.jsonl
    ASK cases.jsonl > answers.jsonl
    compare_node.py judge answers.jsonl CLEARANCE OCI_PY
    compare_node.py fixed answers.jsonl CLEARANCE OCI_PY > fixed.jsonl

ASK runs each case on a node, and prints it again with `real`. OCI_PY has `write_layout`, which builds a case's image.
`fixed` prints the pods that `clearance fix` changes and then expects to start, as cases to ask about again.
"""

import hashlib
import json
import random
import runpy
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

FOLDERS = ["/conf", "/conf/sub", "/data", "/data/tmp", "/etc/app", "/var/run/app", "/run/app", "/work", "/home/app/.a"]
FILES = ["/etc/app/app.conf", "/etc/app/new.conf", "/conf/key", "/conf/extra", "/data/key", "/app/run.sh"]
HARD = ["/etc", "/run", "/var/run", "/run/secrets", "/var/run/secrets", "/app", "/bin", "/etc/app/app.conf/x", "/link"]
KEYS = ["key"] * 5 + ["run.sh"] * 2 + ["binary", "absent"]
SCRIPTS = ["#!/bin/sh\n"] * 4 + ["#!/bin/sh\r\n", "#!/bin/bash\n", "echo\n"]


def some(rng: random.Random, **choices: tuple[float, list[Any]]) -> Json:
    """Each field with its chance, and then with one of its values."""
    return {key: rng.choice(values) for key, (chance, values) in choices.items() if rng.random() < chance}


def image(rng: random.Random) -> Json:
    folders = ["/app", "/bin", "/etc", "/etc/app", "/run", "/var", "/work", "/home"]
    entries: list[Json] = [{"kind": "dir", "path": path} for path in folders]
    accounts = "root:x:0:0::/:/bin/false\napp:x:1000:1000::/:/bin/false\n"
    entries += [
        {"kind": "program", "path": "/bin/sh"},
        {"kind": "program", "path": "/app/server"},
        {"kind": "dir", "path": "/home/app", "mode": "700", "uid": 1000, "gid": 1000},
        {"kind": "file", "path": "/etc/passwd", "mode": "644", "text": accounts},
        {"kind": "file", "path": "/etc/group", "mode": "644", "text": "root:x:0:\napp:x:1000:\ncache:x:3000:app\n"},
        {"kind": "file", "path": "/etc/app/app.conf", "mode": "644", "text": "x"},
        {"kind": "symlink", "path": "/link", "target": rng.choice(["/conf", "etc/app", "/data/tmp"])},
        rng.choice([{"kind": "symlink", "path": "/var/run", "target": "../run"}, {"kind": "dir", "path": "/var/run"}]),
    ]
    config = some(rng, User=(0.5, ["app", "1000", "2000"]), Volumes=(0.15, [{"/data": {}}, {"/conf/sub": {}}]))
    return {"config": {"Env": ["PATH=/bin"], "Entrypoint": ["/app/server"], **config}, "layers": [entries]}


def volume(rng: random.Random) -> Json:
    def source(name_key: str, name: str) -> Json:
        paths = rng.sample(["key", "run.sh", "sub/key"], 2)
        items = [{"key": rng.choice(KEYS), "path": path, **some(rng, mode=(0.3, [0o400, 0o555]))} for path in paths]
        return {name_key: name, **some(rng, items=(0.3, [items]), optional=(0.2, [True]))}

    mode = some(rng, defaultMode=(0.5, [0o400, 0o440, 0o500, 0o550, 0o755, 0o755]))
    fields = [{"path": "key", "fieldRef": {"fieldPath": "metadata.name"}}]
    kinds: list[Json] = [
        {"emptyDir": {}},
        {"configMap": {**source("name", "conf"), **mode}},
        {"secret": {**source("secretName", "creds"), **mode}},
        {"projected": {"sources": [{"configMap": source("name", "conf")}], **mode}},
        {"downwardAPI": {"items": fields, **mode}},
    ]
    return rng.choices(kinds, [4, 5, 3, 2, 1])[0]


def case(rng: random.Random, name: str) -> Json:
    volumes = [{"name": f"v{number}", **volume(rng)} for number in range(rng.randint(1, 3))]
    mounts: Json = {}
    for one in volumes + rng.choices(volumes, k=rng.randint(0, 1)):
        path = rng.choice(rng.choices([FOLDERS, FILES, HARD], [6, 3, 1])[0])
        part = some(rng, subPath=(0.85 if path in FILES else 0.1, [*KEYS, "sub"]), readOnly=(0.25, [True]))
        mounts[path] = {"name": one["name"], "mountPath": path, **part}
    kind, source = rng.choice([("configMapKeyRef", "conf"), ("secretKeyRef", "creds")])
    reference = {"name": source, "key": rng.choice(KEYS), **some(rng, optional=(0.2, [True]))}
    probed = [*mounts, *(f"{path}/key" for path in mounts)]
    env: list[Json] = [{"name": "PROBE", "value": ":".join(probed)}]
    env += [{"name": "X", "valueFrom": {kind: reference}}] * (rng.random() < 0.3)
    scripts = [[path if mount.get("subPath") else f"{path}/run.sh"] for path, mount in mounts.items()]
    built = image(rng)
    own = some(rng, runAsUser=(0.2, [0, 1000, 2000]), runAsGroup=(0.2, [0, 1000]))
    own |= some(rng, readOnlyRootFilesystem=(0.2, [True]), capabilities=(0.3, [{"drop": ["ALL"]}]))
    container = {
        "name": "web",
        "image": "registry.example/app:" + hashlib.sha256(json.dumps(built).encode()).hexdigest()[:8],
        "volumeMounts": list(mounts.values()),
        "env": env,
        "securityContext": own,
        **some(rng, command=(0.25, scripts), workingDir=(0.25, [*FOLDERS, "/link", "/etc/passwd"])),
        **some(rng, terminationMessagePath=(0.08, ["/work", "/data/end", "/conf/end", "/conf/key"])),
    }
    shared = some(rng, runAsUser=(0.45, [1000, 2000]), runAsGroup=(0.2, [1000, 3000]), fsGroup=(0.3, [2000, 3000]))
    shared |= some(rng, supplementalGroups=(0.15, [[0], [2000]]), runAsNonRoot=(0.1, [True]))
    spec = {"containers": [container], "volumes": volumes, "securityContext": shared}
    spec |= some(rng, automountServiceAccountToken=(0.2, [False]), hostUsers=(0.05, [False]))
    script = rng.choice(SCRIPTS)

    def named(kind: str, name: str, **fields: Any) -> Json:
        return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": "shop"}, **fields}

    objects = [
        named("ConfigMap", "conf", data={"key": "v", "run.sh": script}, binaryData={"binary": "dg=="}),
        named("Secret", "creds", stringData={"key": "v", "run.sh": script}),
    ]
    return {"name": name, "pod": named("Pod", "web", spec=spec), "objects": objects, "image": built}


class Clearance:
    def __init__(self, program: str, oci: str) -> None:
        self.program, self.write_layout = str(Path(program).resolve()), runpy.run_path(oci)["write_layout"]

    def run(self, one: Json, *arguments: str) -> tuple[str, Json]:
        """What the command prints, and the pod as it leaves it."""
        with tempfile.TemporaryDirectory() as folder:
            self.write_layout(Path(folder, "image"), one["pod"]["spec"]["containers"][0]["image"], one["image"])
            pod = Path(folder, "pod.json")
            pod.write_text(json.dumps(one["pod"], indent=2))
            Path(folder, "facts.json").write_text("\n".join(map(json.dumps, one["objects"])))
            runtime = "containerd-1" if "://1." in one["node"]["containerRuntimeVersion"] else "containerd"
            flags = ["--with", "facts.json", "--images", "image", "--kube-version", "1.34", "--runtime", runtime]
            command = [self.program, *arguments, "pod.json", *flags]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
            return done.stdout, json.loads(pod.read_text())

    def check(self, one: Json) -> tuple[bool | None, Json]:
        report = json.loads(self.run(one, "check", "-o", "json")[0])
        workload = report["workloads"][0]
        answers = [workload["admitted"]] + [container["starts"] for container in workload["containers"]]
        return False if False in answers else None if None in answers else True, report


def differences(one: Json, starts: bool | None, report: Json) -> Iterator[str]:
    real = one["real"]
    if starts != real["started"]:
        said = [finding["message"] for finding in report["findings"]]
        yield f"starts is {starts}: {said}; the node says: {(real['message'] or 'started')[-300:]}"
    elif starts:
        ours, seen = report["workloads"][0]["containers"][0], real["containers"]["web"]["probe"]
        if (ours["uid"], ours["gid"], set(ours["groups"])) != (seen["uid"], seen["gid"], set(seen["groups"])):
            yield f"the process is {ours}, and on the node {seen}"
        warned = any(finding["rule"] in ("key-not-readable", "folder-not-enterable") for finding in report["findings"])
        denied = [path for path, access in seen["paths"].items() if access.get("read") == "EACCES"]
        if denied and not warned:
            yield f"no warning, and the node denies reading {denied}"


def main() -> int:
    match sys.argv[1:]:
        case ["cases", seed, count]:
            rng = random.Random(int(seed))
            for number in range(int(count)):
                print(json.dumps(case(rng, f"{seed}-{number}")))
            return 0
        case ["judge" | "fixed" as job, path, program, oci]:
            clearance = Clearance(program, oci)
            answers = [json.loads(line) for line in Path(path).read_text().splitlines()]
        case _:
            sys.exit(__doc__)
    tally: Counter[str] = Counter()
    for one in answers:
        if job == "fixed":
            changed = {**one, "pod": clearance.run(one, "fix", "--write", "--level", "restricted")[1]}
            if changed["pod"] != one["pod"] and (one["real"]["started"] or clearance.check(changed)[0]):
                print(json.dumps({key: changed[key] for key in ("name", "pod", "objects", "image")}))
            continue
        found = list(differences(one, *clearance.check(one)))
        for difference in found:
            print(f"{one['name']}: {difference}")
        tally.update(["differ" if found else "agree", "started" if one["real"]["started"] else "did not start"])
    print(dict(tally), file=sys.stderr)
    return int(tally["differ"] > 0)


if __name__ == "__main__":
    sys.exit(main())
