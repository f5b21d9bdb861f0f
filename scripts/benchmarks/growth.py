"""Ten times the input, in each direction in which it can grow. No pod is like another."""

import json
import random
from collections.abc import Callable
from pathlib import Path

import synthetic_cluster
from synthetic_cluster import RBAC, new

from .inputs import lone_pod, stream
from .measure import Command, heading, in_turns, row
from .setting import Setting


def pod(name: int) -> str:
    spec = {"hostPID": True, "containers": [{"name": "app", "image": f"app:{name}"}]}
    return json.dumps(new("v1", "Pod", f"pod-{name}", spec=spec), indent=1)


def findings(path: Path, count: int) -> None:
    path.write_text("\n---\n".join(map(pod, range(count))))


def refusals(path: Path, count: int) -> None:
    """Without a UID, a pod is still to be created."""
    names = ({"metadata": {"name": f"pod-{name}", "namespace": "shop"}} for name in range(count))
    stream(path, (lone_pod(number, hostPID=True) | name for number, name in enumerate(names)))


def files(path: Path, count: int) -> None:
    for name in range(count):
        (path / str(name // 100)).mkdir(parents=True, exist_ok=True)
        (path / str(name // 100) / f"{name}.json").write_text(pod(name))


def bindings(path: Path, count: int) -> None:
    def binding(name: int) -> str:
        role = {"kind": "ClusterRole", "name": "system:openshift:scc:anyuid"}
        subjects = [{"kind": "ServiceAccount", "name": f"account-{name}"}]
        version = f"{RBAC}/v1"
        return json.dumps(new(version, "RoleBinding", f"b-{name}", roleRef=role, subjects=subjects))

    path.write_text("\n".join([*map(binding, range(count)), *map(pod, range(count // 10))]))


def applications(path: Path, count: int) -> None:
    path.mkdir()
    for name in range(count):
        others, template = synthetic_cluster.application(random.Random(name), f"app-{name}", "shop")
        grant = new(
            f"{RBAC}/v1",
            "RoleBinding",
            f"scc-{name}",
            "shop",
            roleRef={"kind": "ClusterRole", "name": "system:openshift:scc:nonroot-v2"},
            subjects=[{"kind": "ServiceAccount", "name": f"app-{name}"}],
        )
        (path / f"{name}.json").write_text("\n".join(map(json.dumps, [*others, grant, template])))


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
    version = f"{RBAC}/v1"
    given = (new(version, "RoleBinding", f"b-{name}", "shop", roleRef=role, subjects=subjects) for name in range(count))
    stream(path, [*given, *(lone_pod(name, securityContext={"runAsUser": name}) for name in range(count))])


def unbound_claims(path: Path, count: int) -> None:
    objects: list[object] = []
    for name in range(count):
        offered = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Ti"}, "nfs": {"path": "/"}}
        wanted = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": f"{name + 1}Ki"}}}
        objects += [
            new("v1", "PersistentVolume", f"volume-{name}", spec=offered),
            new("v1", "PersistentVolumeClaim", f"claim-{name}", "shop", spec=wanted),
            lone_pod(name, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": f"claim-{name}"}}]),
        ]
    stream(path, objects)


def admission_policy(name: int) -> list[object]:
    version, rule = "admissionregistration.k8s.io/v1", {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
    spec = {
        "matchConstraints": {"resourceRules": [{**rule, "operations": ["CREATE"]}]},
        "validations": [{"expression": f"object.metadata.?labels.label{name}.hasValue()", "message": f"needs {name}"}],
    }
    binding = {"policyName": f"label-{name}", "validationActions": ["Deny"]}
    return [
        new(version, "ValidatingAdmissionPolicy", f"label-{name}", spec=spec),
        new(version, "ValidatingAdmissionPolicyBinding", f"label-{name}", spec=binding),
    ]


def kyverno_policy(name: int) -> list[object]:
    pattern = {"metadata": {"labels": {f"label{name}": "?*"}}}
    validate = {"failureAction": "Enforce", "message": f"needs {name}", "pattern": pattern}
    rule = {"name": "label", "match": {"any": [{"resources": {"kinds": ["Pod"]}}]}, "validate": validate}
    return [new("kyverno.io/v1", "ClusterPolicy", f"label-{name}", spec={"rules": [rule]})]


def constraint(name: int) -> list[object]:
    rego = f'package label\nviolation[{{"msg": "needs {name}"}}] {{ not input.review.object.metadata.labels.l{name} }}'
    targets = [{"target": "admission.k8s.gatekeeper.sh", "rego": rego}]
    template = {"crd": {"spec": {"names": {"kind": f"Label{name}"}}}, "targets": targets}
    match = {"kinds": [{"apiGroups": [""], "kinds": ["Pod"]}]}
    return [
        new("templates.gatekeeper.sh/v1", "ConstraintTemplate", f"label{name}", spec=template),
        new("constraints.gatekeeper.sh/v1beta1", "Label" + str(name), f"label-{name}", spec={"match": match}),
    ]


def with_policies(path: Path, policies: int, pods: int) -> None:
    """Each policy refuses each pod. The three engines take turns."""
    path.mkdir()
    engines = [admission_policy, kyverno_policy, constraint]
    stream(path / "policies.yaml", (one for name in range(policies) for one in engines[name % 3](name)))
    # A pod that a cluster has stored gets no finding of its own once a policy has a thousand.
    stream(path / "pods.yaml", (lone_pod(name) | {"metadata": {"name": f"pod-{name}"}} for name in range(pods)))


def many_policies(path: Path, count: int) -> None:
    with_policies(path, count, 1)


def policy_findings(path: Path, count: int) -> None:
    with_policies(path, 100, count // 100)


def namespaces(path: Path, count: int) -> None:
    """The installer gives itself a role in each, and may do so."""

    def binding(kind: str, role: str, namespace: str = "") -> object:
        reference, subjects = {"kind": kind, "name": role}, [{"kind": "User", "name": "installer"}]
        return new(f"{RBAC}/v1", f"{kind}Binding", role, namespace, roleRef=reference, subjects=subjects)

    def rule(group: str, resources: list[str], verbs: list[str]) -> object:
        return {"apiGroups": [group], "resources": resources, "verbs": verbs}

    def team(name: str) -> list[object]:
        role = new(f"{RBAC}/v1", "Role", "deployer", name, rules=[rule("", ["configmaps"], ["get", "create"])])
        inside = [role, binding("Role", "deployer", name), new("v1", "ConfigMap", "settings", name)]
        return [new("v1", "Namespace", name), *inside, new("v1", "ServiceAccount", "app", name)]

    path.mkdir()
    rules = [rule("", ["namespaces"], ["*"]), rule(RBAC, ["roles", "rolebindings"], ["*"])]
    held = [new(f"{RBAC}/v1", "ClusterRole", "installer", rules=rules), binding("ClusterRole", "installer")]
    stream(path / "facts.yaml", held)
    stream(path / "teams.yaml", (one for name in range(count) for one in team(f"team-{name}")))


def application_set(folder: Path, count: int) -> None:
    """Each element has one refused pod."""
    (folder / "app").mkdir(parents=True)
    stream(folder / "app/pod.yaml", [lone_pod(0, hostPID=True) | {"metadata": {"name": "web"}}])
    source = {"repoURL": "https://git.example/apps", "path": "app"}
    template = {"metadata": {"name": "{{name}}"}, "spec": {"source": source, "destination": {"namespace": "{{name}}"}}}
    elements = [{"name": f"app-{number}"} for number in range(count)]
    spec = {"generators": [{"list": {"elements": elements}}], "template": template}
    stream(folder / "set.yaml", [new("argoproj.io/v1alpha1", "ApplicationSet", "all", spec=spec)])
    (folder / ".git").mkdir()


def check(setting: Setting, path: Path) -> Command:
    return setting.check(path)


def check_with_policies(setting: Setting, path: Path) -> Command:
    return [setting.clearance, "check", path / "pods.yaml", "--with", path / "policies.yaml", "-o", "json"]


def can_apply(setting: Setting, path: Path) -> Command:
    return [setting.clearance, "can-apply", path / "teams.yaml", "--with", path / "facts.yaml", "--as", "installer"]


def fix(*flags: str) -> Callable[[Setting, Path], Command]:
    return lambda setting, path: [setting.clearance, "fix", *flags, path]


GROWTH: list[tuple[int, str, Callable[[Path, int], None], Callable[[Setting, Path], Command]]] = [
    (50_000, "refused pods in one file", refusals, check),
    (50_000, "running pods with five findings each, in one file", findings, check),
    (50_000, "such pods, a file each", files, check),
    (50_000, "bindings", bindings, check),
    (20_000, "applications in one namespace, a file each", applications, check),
    (20_000, "pods of one account, and as many bindings that give it an SCC", shared_account, check),
    (20_000, "unbound claims, and as many volumes that do not fit", unbound_claims, check),
    (5_000, "elements of an ApplicationSet", application_set, check),
    (200_000, "findings of 100 policies", policy_findings, check_with_policies),
    (10_000, "policies, for one pod", many_policies, check_with_policies),
    (5_000, "namespaces for `can-apply`", namespaces, can_apply),
    (10_000, "workloads for which `fix` writes a grant", grants, fix("--platform", "openshift")),
    (10_000, "containers that `fix` edits in one pod", containers, fix("--level", "restricted")),
    (10_000, "errors for `fix --from-error`", errors, fix("--from-error")),
]


def run(setting: Setting) -> None:
    heading()
    for most, name, make, command in GROWTH:
        many, few = (setting.made(f"{make.__name__}-{count}", make, count) for count in (most, most // 10))
        row(f"{most:,} {name}", f"{most // 10:,}", *in_turns(command(setting, many), command(setting, few)))
