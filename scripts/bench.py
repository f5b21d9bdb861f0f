#!/usr/bin/env python3
"""Measures a release build against its peers, and prints a Markdown table for each topic. Needs Linux.

A row whose peer or input is missing is left out, and a line on standard error says so.
"""

import argparse
import subprocess
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks import access, checking, growth, images, live, policies, rendering
from benchmarks.setting import ROOT, Setting

TOPICS = {
    "checking": checking.run,
    "earlier": checking.against_earlier,
    "growth": growth.run,
    "policies": policies.run,
    "rendering": rendering.run,
    "images": images.run,
    "access": access.run,
    "live": live.run,
}


def absolute(text: str) -> Path:
    return Path(text).resolve()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=TOPICS, help="a topic to run [default: all]")
    parser.add_argument("--clearance", type=absolute, help="a release build [default: build one]")
    parser.add_argument("--data", type=absolute, default=ROOT / "target/bench", help="where inputs are made and kept")
    parser.add_argument("--earlier", type=absolute, help="a release build of another commit, to compare with")
    parser.add_argument("--corpus", type=absolute, help="a folder of real manifests")
    parser.add_argument("--kubeconform", type=absolute, help="that program")
    parser.add_argument("--libraries", type=absolute, help="a folder with checkouts of policy libraries")
    for name in ("kyverno", "kyverno-cel", "gatekeeper"):
        parser.add_argument(f"--{name}", type=absolute, metavar="LIST", help="files in --libraries, one on a line")
    parser.add_argument("--repository", type=absolute, action="append", default=[], help="a checkout to render")
    parser.add_argument("--charts", type=absolute, action="append", default=[], help="where its remote charts are")
    parser.add_argument("--soak", type=int, default=0, metavar="SECONDS", help="also keep the webhook under load")
    options = vars(parser.parse_args())
    topics = options.pop("only") or TOPICS
    if not options["clearance"]:
        subprocess.run(["cargo", "build", "--release"], cwd=ROOT, check=True)
        options["clearance"] = ROOT / "target/release/clearance"
    setting = Setting(**options)
    setting.data.mkdir(parents=True, exist_ok=True)
    for topic in topics:
        print(f"\n## {topic}\n", flush=True)
        # A child starts with its parent's peak of memory, so one topic must not raise that of the next.
        with ProcessPoolExecutor(1) as other:
            other.submit(TOPICS[topic], setting).result()


if __name__ == "__main__":
    main()
