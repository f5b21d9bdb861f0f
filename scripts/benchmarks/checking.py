"""`check` on one file, on real manifests, and on the dump of a large cluster."""

import subprocess
from pathlib import Path

from . import kubeconform
from .inputs import dump
from .measure import Command, heading, in_turns, measure, row
from .setting import ROOT, Setting, has_programs, left_out

SKIP_JSON = ROOT / "scripts/skip-json"
SCANNERS = {
    "trivy": ["config", "--skip-check-update", "--misconfig-scanners", "kubernetes", "-f", "json"],
    "checkov": ["--framework", "kubernetes", "--skip-download", "-o", "json", "-d"],
}


def real_manifests(setting: Setting, corpus: Path) -> None:
    ours = setting.check(corpus)
    if setting.kubeconform:
        peer = kubeconform.command(setting, setting.kubeconform, corpus)
        row("real manifests", "`kubeconform -strict`", *in_turns(ours, peer, runs=11, more=5))
    else:
        left_out("kubeconform", "--kubeconform")
    for name, flags in SCANNERS.items():
        if has_programs(name, name):
            without_network: Command = ["unshare", "-rn", name, *flags, corpus]
            row("real manifests", f"`{name}`", *in_turns(ours, without_network, runs=1, more=21))


def dumps(setting: Setting) -> None:
    large, work = dump(setting, 150_000), "150,000 pods, JSON"
    check = setting.check(large)
    ours = measure(check)
    if has_programs("jq", "jq"):
        row(work, "`jq empty`", ours, measure(["jq", "empty", large], runs=1))
    subprocess.run(["cargo", "build", "--quiet", "--release", "--examples"], cwd=SKIP_JSON, check=True)
    row(work, "a `serde_json` pass", ours, measure([SKIP_JSON / "target/release/examples/skip_json", large], runs=3))
    row(work, "15,000 pods", ours, measure(setting.check(dump(setting, 15_000))))
    row(work, "on one core", ours, measure(["taskset", "-c", "0", *check], runs=3))
    row("the same from a pipe", "from the file", measure(setting.check("-"), runs=3, piped=large), ours)
    row("the same as one YAML `List`", "as JSON", measure(setting.check(dump(setting, 150_000, "yaml")), runs=3), ours)
    who_can: Command = [setting.clearance, "who-can", "use", "scc/anyuid", "--platform", "openshift", "--with", large]
    row("`who-can` on the same", "`check`", measure(who_can, runs=3), ours)
    for plan in ("labels", "grants", "nodes"):
        migrate: Command = [setting.clearance, "migrate", plan, large, "--platform", "openshift"]
        row(f"`migrate {plan}` on the same", "`check`", measure(migrate, runs=1), ours)


def run(setting: Setting) -> None:
    heading()
    small = setting.check(ROOT / "examples/shop/web.yaml")
    row("one small file", "`clearance --version`", *in_turns(small, [setting.clearance, "--version"], runs=301))
    if setting.corpus:
        real_manifests(setting, setting.corpus)
    else:
        left_out("real manifests", "--corpus")
    dumps(setting)


def against_earlier(setting: Setting) -> None:
    if not setting.earlier:
        return left_out("the comparison with another build", "--earlier")
    heading()
    inputs = [("15,000 pods", dump(setting, 15_000), 21), ("150,000 pods", dump(setting, 150_000), 7)]
    for work, path, runs in [*([("real manifests", setting.corpus, 51)] if setting.corpus else []), *inputs]:
        ours = setting.check(path)
        row(work, "the earlier build", *in_turns(ours, [setting.earlier, *ours[1:]], runs))
