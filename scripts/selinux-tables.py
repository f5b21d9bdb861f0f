#!/usr/bin/env python3
"""Rebuilds the SELinux tables of the engine from a compiled policy.

Needs the Python module of SETools (python3-setools) and, for --file-contexts, selabel_lookup.
The policy is read as a plain file and is never loaded.

    scripts/selinux-tables.py /etc/selinux/targeted/policy/policy.33 --basis "RHCOS 4.20" \\
        --file-contexts /etc/selinux/targeted/contexts/files/file_contexts
"""

import argparse
import stat
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

TABLES = Path(__file__).resolve().parent.parent / "crates/model/data/selinux"
ALWAYS = "-"
FILE_KINDS = {
    "dir": stat.S_IFDIR,
    "file": stat.S_IFREG,
    "chr_file": stat.S_IFCHR,
    "blk_file": stat.S_IFBLK,
    "sock_file": stat.S_IFSOCK,
}


class Grant(NamedTuple):
    """Permissions that some domains hold on one class of a type, always or through a boolean."""

    object_class: str
    domains: str
    boolean: str
    permissions: str


def read_rows(table: Path) -> list[list[str]]:
    return [line.split("\t") for line in table.read_text(encoding="utf-8").splitlines()[1:]]


def write_rows(table: Path, header: str, rows: Iterable[Iterable[str]]) -> None:
    lines = [header.replace(" ", "\t"), *("\t".join(row) for row in rows)]
    table.write_text("\n".join(lines) + "\n", encoding="utf-8")


def enablers(rule: Any, booleans: dict[str, bool]) -> list[str]:
    """Each boolean that switches the rule on, or ALWAYS if it is in force without one."""
    condition = getattr(rule, "conditional", None)
    if condition is None:
        return [ALWAYS]
    state = {str(name): booleans[str(name)] for name in condition.booleans}

    def in_force(values: dict[str, bool]) -> bool:
        return bool(condition.evaluate(**values) == rule.conditional_block)

    switches = [name for name in state if in_force(state | {name: True}) and not in_force(state | {name: False})]
    return switches or ([ALWAYS] if in_force(state) else [])


def grants_by_type(policy: Any, domains: list[str], booleans: dict[str, bool]) -> dict[str, tuple[Grant, ...]]:
    """What the domains may do to each type. A domain's access to itself is filed under `self`."""
    members = {str(attribute): [str(t) for t in attribute.expand()] for attribute in policy.typeattributes()}
    sources = {name: [d for d in domains if d in types] for name, types in members.items()} | {d: [d] for d in domains}
    held: dict[str, dict[tuple[str, str, str], set[str]]] = defaultdict(lambda: defaultdict(set))
    for rule in policy.terules():
        holders = sources.get(str(rule.source))
        if not holders or str(rule.ruletype) != "allow":
            continue
        object_class, permissions = str(rule.tclass), set(rule.perms)
        for boolean in enablers(rule, booleans):
            for target in members.get(str(rule.target), [str(rule.target)]):
                for domain in holders:
                    held["self" if target == domain else target][object_class, domain, boolean] |= permissions
    names = ["self", *(str(t) for t in policy.types())]
    return {name: condensed(held[name], len(domains)) for name in names}


def condensed(held: dict[tuple[str, str, str], set[str]], domain_count: int) -> tuple[Grant, ...]:
    """Names each permission once, beside all the domains that hold it."""
    holders: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for (object_class, domain, boolean), permissions in held.items():
        anyway = set() if boolean == ALWAYS else held.get((object_class, domain, ALWAYS), set())
        for permission in permissions - anyway:
            holders[object_class, boolean, permission].append(domain)
    rows: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for (object_class, boolean, permission), domains in holders.items():
        names = "*" if len(domains) == domain_count else " ".join(sorted(domains))
        rows[object_class, names, boolean].append(permission)
    return tuple(sorted(Grant(*key, " ".join(sorted(permissions))) for key, permissions in rows.items()))


def write_access(tables: Path, grants: dict[str, tuple[Grant, ...]]) -> None:
    """Thousands of types get the same treatment as some other, so only the first of each kind has rows."""
    first: dict[tuple[Grant, ...], str] = {}
    likeness = [(name, first.setdefault(grants[name], name)) for name in sorted(grants)]
    write_rows(tables / "types.tsv", "type like", likeness)
    rows = ((name, *grant) for treatment, name in first.items() for grant in treatment)
    write_rows(tables / "access.tsv", "type class domains boolean permissions", rows)


def label_of(path: str, object_class: str, file_contexts: Path) -> str:
    lookup = ["selabel_lookup", "-b", "file", "-r", "-f", str(file_contexts), "-k", path]
    done = subprocess.run([*lookup, "-t", str(FILE_KINDS[object_class])], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{file_contexts} gives no label to {path}: {done.stderr.strip()}")
    return done.stdout.split()[-1].split(":")[2]


def relabel_paths(table: Path, file_contexts: Path) -> None:
    """Rows set by the kubelet or by a mounted file system stay: file contexts do not decide them."""
    rows = [
        (path, kind, label_of(path, kind, file_contexts) if set_by == "policy" else label, set_by)
        for path, kind, label, set_by in read_rows(table)
    ]
    write_rows(table, "path class type set-by", sorted(rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("policy", type=Path, help="a compiled policy, such as policy.33")
    parser.add_argument("--basis", required=True, help="what the policy is, as the output will name it")
    parser.add_argument("--file-contexts", type=Path, help="also look up the type of each row of paths.tsv")
    parser.add_argument("--on", action="append", default=[], metavar="BOOLEAN", help="a boolean that nodes turn on")
    parser.add_argument("--tables", type=Path, default=TABLES, help="the folder to write to")
    options = parser.parse_args()
    try:
        import setools  # type: ignore[import-not-found, import-untyped, unused-ignore]

        policy = setools.SELinuxPolicy(str(options.policy))
    except ImportError:
        sys.exit(f"{sys.executable} has no `setools` module: install python3-setools and use the system's Python")
    except (OSError, ValueError) as error:
        sys.exit(f"{options.policy}: {error}")

    booleans = {str(boolean): bool(boolean.state) for boolean in policy.bools()}
    if unknown := sorted(set(options.on) - set(booleans)):
        sys.exit(f"{options.policy} has no boolean {', '.join(unknown)}")
    attributes = {str(t): {str(attribute) for attribute in t.attributes()} for t in policy.types()}
    domains = sorted(name for name, held in attributes.items() if {"container_domain", "mcs_constrained_type"} <= held)
    if "container_t" not in domains:
        sys.exit(f"{options.policy} has no confined container_t: it was compiled without container-selinux")

    tables: Path = options.tables
    tables.mkdir(parents=True, exist_ok=True)
    if options.file_contexts:
        relabel_paths(tables / "paths.tsv", options.file_contexts)
    booleans |= dict.fromkeys(options.on, True)
    grants = grants_by_type(policy, domains, booleans)
    write_access(tables, grants)
    used = sorted({grant.boolean for treatment in grants.values() for grant in treatment} - {ALWAYS})
    write_rows(tables / "booleans.tsv", "boolean state", ((name, "on" if booleans[name] else "off") for name in used))
    networked = ((name, "yes" if "container_net_domain" in attributes[name] else "no") for name in domains)
    write_rows(tables / "domains.tsv", "domain network", networked)
    (tables / "basis.txt").write_text(options.basis + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
