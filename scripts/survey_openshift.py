#!/usr/bin/env python3
"""Rewrites the engine's table of OpenShift's own roles and bindings from the release branches of its source.

Needs git and micromamba. To cover a new OpenShift release, add it to BRANCHES and run this.
"""

import argparse
import json
import subprocess
from pathlib import Path

from survey_api_servers import Json, program, write_policy

BRANCHES = {**{minor: f"release-4.{minor}" for minor in range(9, 24)}, 24: "release-5.0"}
"""By the engine's number for each release."""

LISTS = ("cluster_roles", "cluster_role_bindings", "namespace_roles", "namespace_role_bindings")


def read(clone: Path, branch: str, path: str) -> Json:
    text = subprocess.check_output(["git", "-C", clone, "show", f"{branch}:{path}"])
    return dict(json.loads(subprocess.check_output([program("go-yq", "4.53.2", "yq"), "-o=json"], input=text)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("apiserver", type=Path, help="a bare clone of openshift/openshift-apiserver")
    parser.add_argument("operator", type=Path, help="one of openshift/cluster-openshift-controller-manager-operator")
    options = parser.parse_args()
    items: dict[int, list[Json]] = {}
    for minor, branch in BRANCHES.items():
        paths = (f"test/testdata/bootstrappolicy/bootstrap_{name}.yaml" for name in LISTS)
        items[minor] = [item for path in paths for item in read(options.apiserver, branch, path)["items"]]
        # In later releases an operator installs the role of the deployer of DeploymentConfigs.
        tree = ["git", "-C", options.operator, "ls-tree", "-r", "--name-only", branch, "bindata"]
        assets = subprocess.check_output(tree, text=True).splitlines()
        items[minor] += (read(options.operator, branch, path) for path in assets if "/deployer-clusterrole" in path)
    write_policy("openshift_policy.tsv", items)


if __name__ == "__main__":
    main()
