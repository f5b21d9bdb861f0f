"""Reads the JSON form of API types from their Go declarations, at one commit of a bare clone."""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

META = "k8s.io/apimachinery/pkg/apis/meta/v1"
SCALARS = {
    **{name: name for name in ("string", "bool", "int32", "int64")},
    **dict.fromkeys(("int", "uint", "uint64", "uint32"), "int64"),
    **dict.fromkeys(("int8", "int16", "uint8", "uint16"), "int32"),
    **dict.fromkeys(("float32", "float64"), "float"),
    "interface{}": "any",
}
OWN_FORMS = {
    "Quantity": "quantity",
    "IntOrString": "intstr",
    "Time": "time",
    "MicroTime": "time",
    "Duration": "duration",
    "JSONSchemaPropsOrArray": "schemas",
    "JSONSchemaPropsOrBool": "schemas",
}
"""Of the types that decode themselves, those whose form is modelled. The others take anything."""

DECLARATION = re.compile(
    r"^((?:(?://.*)?\n)*)type (\w+) (?:struct ?\{(?:\}|.*\n((?:.*\n)*?)\})|(?:= )?(\S+))", re.MULTILINE
)
FIELD = re.compile(r"((?:\t*//.*\n|\n)*)\t(?:(\w+) +)?([^\s/`]+)(?: +`([^`]*)`)?.*\n")


@dataclass
class Declared:
    comment: str
    body: str | None
    underlying: str | None
    imports: dict[str, str]


@dataclass
class Package:
    types: dict[str, Declared] = field(default_factory=dict)
    source: str = ""


@dataclass(frozen=True)
class Field:
    name: str
    form: str
    """`*`, `[` and `{` for a pointer, a list and a map, and then a scalar or `PACKAGE.TYPE`."""
    flags: tuple[str, ...]


@dataclass(frozen=True)
class Checkout:
    clone: Path
    commit: str

    def git(self, *arguments: str) -> str:
        return subprocess.check_output(["git", "-C", self.clone, *arguments], text=True, errors="replace")

    def files(self, folder: str) -> list[str]:
        return self.git("ls-tree", "--name-only", self.commit, f"{folder}/").split()


@cache
def read_package(checkout: Checkout, folder: str) -> Package:
    package = Package()
    for path in checkout.files(folder):
        if not path.endswith(".go") or re.search(r"_test\.go|\.pb\.go|swagger|deepcopy|conversion\.go", path):
            continue
        text = checkout.git("show", f"{checkout.commit}:{path}")
        text = re.sub(r"^\s*/\*.*?\*/", "", text, flags=re.MULTILINE | re.DOTALL)
        package.source += text
        imported = re.findall(r'^(?:\t|import )(?:(\w+) )?"([\w./-]+)"', text, re.MULTILINE)
        imports = {alias or target.split("/")[-1]: target for alias, target in imported}
        for found in DECLARATION.finditer(text):
            comment, name, body, underlying = found.groups()
            package.types[name] = Declared(comment, None if underlying else body or "", underlying, imports)
    return package


class Release:
    """The modules of one release, by their import paths."""

    def __init__(self, modules: dict[str, Checkout]) -> None:
        self.modules = modules

    def package(self, path: str) -> Package:
        for module, checkout in self.modules.items():
            if path.startswith(f"{module}/"):
                return read_package(checkout, path.removeprefix(f"{module}/"))
        return Package()

    def declared(self, form: str) -> Declared | None:
        path, _, name = form.lstrip("*[{").rpartition(".")
        return self.package(path).types.get(name)

    def form(self, written: str, path: str, imports: dict[str, str]) -> str:
        if written in SCALARS or written == "[]byte":
            return SCALARS.get(written, "bytes")
        if wrapper := re.match(r"\*|\[\]|map\[[\w.]+\]", written):
            mark = "{" if written.startswith("map") else written[0]
            return mark + self.form(written[wrapper.end() :], path, imports)
        alias, _, name = written.rpartition(".")
        path = imports.get(alias, "") if alias else path
        package = self.package(path)
        declared = package.types.get(name)
        if declared is None or re.search(rf"func \(\w+ \*{name}\) UnmarshalJSON", package.source):
            return OWN_FORMS.get(name, "any")
        return self.form(declared.underlying, path, declared.imports) if declared.underlying else f"{path}.{name}"

    def fields(self, struct: str) -> Iterator[Field]:
        declared = self.declared(struct)
        if declared is None:
            return
        for comment, go_name, written, tag in FIELD.findall(declared.body or ""):
            tags = dict(re.findall(r'(\w+):"([^"]*)"', tag))
            name, *options = tags.get("json", "").split(",")
            form = self.form(written, struct.rpartition(".")[0], declared.imports)
            if not name and not go_name:
                yield from self.fields(form.lstrip("*"))
            elif name != "-" and not go_name[:1].islower():
                inner = self.declared(form)
                markers = comment + (inner.comment if inner else "")
                form = "any" if re.search(r"\+kubebuilder:\w+:(X?PreserveUnknownFields|Schemaless)", markers) else form
                yield Field(name or go_name, form, tuple(flags(form, options, tags, markers)))


def flags(form: str, options: list[str], tags: dict[str, str], markers: str) -> Iterator[str]:
    is_struct = form in ("intstr", "quantity") or ("." in form and form[0] not in "*[{")
    if "omitzero" not in options and (is_struct or "omitempty" not in options):
        yield "always"
    if "merge" in tags.get("patchStrategy", ""):
        yield f"merge={tags.get('patchMergeKey', '')}"
    if "retainKeys" in tags.get("patchStrategy", ""):
        yield "retain"
    if keys := re.findall(r"\+listMapKey=(\w+)", markers):
        yield f"keys={','.join(keys)}"
    if "+listType=set" in markers:
        yield "keys="
    if re.search(r"\+(structType|mapType)=atomic", markers):
        yield "atomic"
