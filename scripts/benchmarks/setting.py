"""What a run of the benchmarks is given."""

import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .measure import Command

ROOT = Path(__file__).resolve().parent.parent.parent


@dataclass
class Setting:
    clearance: Path
    data: Path
    earlier: Path | None
    corpus: Path | None
    kubeconform: Path | None
    libraries: Path | None
    kyverno: Path | None
    kyverno_cel: Path | None
    gatekeeper: Path | None
    repository: list[Path]
    charts: list[Path]
    soak: int

    def check(self, path: str | Path, *flags: str) -> Command:
        """With every gate on."""
        return [self.clearance, "check", path, "-o", "json", "--platform", "openshift", *flags]

    def made(self, name: str, make: Callable[..., None], *arguments: object) -> Path:
        """An input, which `make` writes to the path that it gets first, unless an earlier run has."""
        path, partial = self.data / name, self.data / "partial" / name
        if not path.exists():
            shutil.rmtree(partial.parent, ignore_errors=True)
            partial.parent.mkdir(parents=True)
            # A child starts with its parent's peak of memory, so this process must stay small.
            with ProcessPoolExecutor(1) as other:
                other.submit(make, partial, *arguments).result()
            partial.rename(path)
        return path


def left_out(rows: str, missing: str) -> None:
    print(f"left out: {rows}, for lack of {missing}", file=sys.stderr)


def has_programs(rows: str, *names: str) -> bool:
    missing = [f"`{name}`" for name in names if not shutil.which(name)]
    if missing:
        left_out(rows, " and ".join(missing))
    return not missing
