#!/usr/bin/env python3
"""Rewrites the tables of built-in kinds and their fields from the release branches of the API's types.

Needs git. To cover a new release, add it to KUBERNETES here or to BRANCHES in survey_openshift.py, and run this.
"""

import argparse
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from go_types import META, Checkout, Release
from survey_api_servers import DATA
from survey_openshift import BRANCHES

KUBERNETES = {**{minor: f"release-1.{minor}" for minor in range(8, 37)}, 37: "master"}
MODULES = ("api", "apimachinery", "apiextensions-apiserver", "kube-aggregator")
OPENSHIFT = "github.com/openshift/api"
NOT_SERVED = ("admission", "imagepolicy", "apidiscovery", "example")
"""The packages of messages, and not of resources."""
BETAS_OFF_SINCE = 24
"""A beta version that came with this release or later is served only on request. Flow control's are the exception."""


def packages(release: Release) -> Iterator[str]:
    for module, checkout in release.modules.items():
        for path in checkout.git("ls-tree", "-r", "--name-only", checkout.commit).split():
            found = re.fullmatch(r"((?:pkg/apis/)?(\w+)/v\d\w*)/register\.go", path)
            if found and found[2] not in NOT_SERVED and module != "k8s.io/apimachinery":
                yield f"{module}/{found[1]}"


def short(form: str) -> str:
    return re.sub(r"k8s\.io/(api|[\w-]+/pkg/apis)/|github\.com/|(?<=openshift/)api/", "", form)


def ranges(minors: set[int]) -> list[str]:
    runs = ([minor for _, minor in run] for _, run in groupby(enumerate(sorted(minors)), lambda at: at[1] - at[0]))
    return [f"{run[0]}-{run[-1]}" for run in runs]


class Survey:
    def __init__(self) -> None:
        self.kinds: dict[tuple[str, str], set[int]] = defaultdict(set)
        self.about: dict[tuple[str, str], tuple[str, str]] = {}
        self.lifecycle: dict[tuple[str, str, str], int] = {}
        self.structs: dict[str, set[int]] = defaultdict(set)
        self.fields: dict[str, dict[tuple[str, str], set[int]]] = defaultdict(lambda: defaultdict(set))
        self.flags: dict[tuple[str, str, str], tuple[str, ...]] = {}

    def add(self, minor: int, release: Release, paths: list[str]) -> None:
        """Releases come newest first, and the newest has the last word on what does not vary."""
        waiting = [struct for path in paths for struct in self.add_kinds(minor, release, path)]
        seen = set(waiting)
        while waiting:
            struct = waiting.pop()
            self.structs[struct].add(minor)
            for field in release.fields(struct):
                self.fields[struct][field.name, field.form].add(minor)
                self.flags.setdefault((struct, field.name, field.form), field.flags)
                inner = field.form.lstrip("*[{")
                if "." in inner and inner not in seen:
                    seen.add(inner)
                    waiting.append(inner)

    def add_kinds(self, minor: int, release: Release, path: str) -> Iterator[str]:
        package = release.package(path)
        group = re.search(r'(?:\+groupName=|GroupName += ")([\w.]*)', package.source)
        api_version = f"{group[1] if group else ''}/{path.rpartition('/')[2]}".lstrip("/")
        for name, declared in package.types.items():
            struct = f"{path}.{name}"
            if f"&{name}{{}}" in package.source and any(f.form == f"{META}.ObjectMeta" for f in release.fields(struct)):
                is_global = re.search(r"genclient:nonNamespaced|scope=\"?Cluster", declared.comment)
                self.kinds[name, api_version].add(minor)
                self.about.setdefault((name, api_version), (short(struct), "Cluster" if is_global else "Namespaced"))
                yield struct
        for name, event, when in re.findall(r"\*(\w+)\) APILifecycle(\w+)\(.*\n\treturn 1, (\d+)", package.source):
            self.lifecycle.setdefault((name, api_version, event), int(when))

    def kind_rows(self) -> Iterator[str]:
        for (name, api_version), minors in sorted(self.kinds.items()):
            first = max(min(minors), self.lifecycle.get((name, api_version, "Introduced"), 0))
            is_new_beta = "beta" in api_version and first >= BETAS_OFF_SINCE and "flowcontrol" not in api_version
            state = "optional" if "alpha" in api_version or is_new_beta else "served"
            last = min(max(minors), self.lifecycle.get((name, api_version, "Removed"), 99) - 1)
            if min(minors) <= last:
                yield "\t".join((name, api_version, f"{min(minors)}-{last}", state, *self.about[name, api_version]))

    def struct_rows(self) -> Iterator[str]:
        for struct in sorted(self.structs, key=short):
            own = f"{struct.rpartition('.')[0]}."
            cells = [short(struct)]
            for (name, form), minors in self.fields[struct].items():
                spans = [[]] if minors == self.structs[struct] else [[span] for span in ranges(minors)]
                words = [name, short(form.replace(own, ".")), *self.flags[struct, name, form]]
                cells += (" ".join(words + span) for span in spans)
            yield "\t".join(cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for module in MODULES:
        parser.add_argument(module, type=Path, help=f"a bare clone of kubernetes/{module}")
    parser.add_argument("openshift", type=Path, help="one of openshift/api")
    clones = vars(parser.parse_args())
    survey = Survey()
    for minor, branch in reversed(KUBERNETES.items()):
        print(f"reading 1.{minor}", file=sys.stderr)
        modules = {f"k8s.io/{module}": Checkout(clones[module], branch) for module in MODULES}
        survey.add(minor, Release(modules), list(packages(Release(modules))))
        for number in (number for number in reversed(BRANCHES) if min(number + 13, 36) == minor):
            own = {OPENSHIFT: Checkout(clones["openshift"], BRANCHES[number])}
            survey.add(minor, Release(modules | own), list(packages(Release(own))))
    tables = {
        "kinds.tsv": ("Kind, API version, minor versions of Kubernetes, state, type, scope.", survey.kind_rows()),
        "schemas.tsv": ("A type, then each field's name, form, flags and minor versions.", survey.struct_rows()),
    }
    for name, (legend, rows) in tables.items():
        (DATA / name).write_text("\n".join([f"# Written by scripts/survey_schemas.py. {legend}", *rows, ""]))


if __name__ == "__main__":
    main()
