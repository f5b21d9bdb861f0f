"""The policy engines, against `kyverno` and `opa`."""

import json
import random
import re
import subprocess
from pathlib import Path

import synthetic_cluster
from synthetic_cluster import Object

from .inputs import dump, stream
from .measure import Command, heading, in_turns, measure, row
from .setting import Setting, has_programs, left_out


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
    stream(path, objects)
    return path


def check(program: Path, subjects: Path, policies: list[Path]) -> Command:
    return [program, "check", subjects, "-o", "json", *(f"--with={path}" for path in policies)]


def against_kyverno(program: Path, policies: list[Path], count: int, scratch: Path, what: str) -> None:
    subjects = written(scratch / "workloads.yaml", [workload(number, number % 2 == 0) for number in range(count)])
    peer: Command = ["kyverno", "apply", *policies, "--resource", subjects]
    costs = in_turns(check(program, subjects, policies), peer, runs=1, more=11)
    row(f"{len(policies)} {what}, {count:,} workloads", "`kyverno apply`", *costs)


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
    (modules := scratch / "modules").mkdir(exist_ok=True)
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
    subjects = written(scratch / "pods.yaml", pods)
    constraints = sum(document["kind"] != "ConstraintTemplate" for document in documents)
    in_rego = check(program, subjects, [written(scratch / "rego.yaml", documents)])
    ours, theirs = in_turns(in_rego, [*opa, "data.driver.found"], runs=3, more=3)
    row(f"{constraints} constraints in Rego, {count:,} pods", "`opa eval`", ours, theirs)
    row("the same, in CEL where a template has both", "the same", measure(check(program, subjects, policies)), theirs)


def run(setting: Setting) -> None:
    program, libraries, scratch = setting.clearance, setting.libraries, setting.data
    if not (libraries and setting.kyverno and setting.kyverno_cel and setting.gatekeeper):
        return left_out("policies", "--libraries, --kyverno, --kyverno-cel or --gatekeeper")
    kyverno, kyverno_cel, gatekeeper = (
        [libraries / line for line in path.read_text().split()]
        for path in (setting.kyverno, setting.kyverno_cel, setting.gatekeeper)
    )
    heading()
    if has_programs("Kyverno's policies", "kyverno"):
        against_kyverno(program, kyverno, 1000, scratch, "Kyverno policies")
        against_kyverno(program, kyverno_cel, 20, scratch, "Kyverno policies in CEL")
    if has_programs("Gatekeeper's constraints", "opa"):
        against_opa(program, gatekeeper, 1000, scratch)
    pods = dump(setting, 150_000)
    costs = in_turns(check(program, pods, kyverno), check(program, pods, []), runs=1)
    row(f"{len(kyverno)} Kyverno policies, 150,000 pods", "no policies", *costs)
