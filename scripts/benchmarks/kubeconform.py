"""Strict schemas for kubeconform, made from a real API server's OpenAPI, so that it needs no network."""

import json
from pathlib import Path
from typing import Any

import survey_api_servers

from .measure import Command
from .setting import Setting

MINOR = 34
STRING_OR = {"IntOrString": "integer", "Quantity": "number"}


def standalone(schema: Any, definitions: dict[str, Any], within: tuple[str, ...] = ()) -> Any:
    """Like the schemas that kubeconform downloads: no references, no unknown fields, and null for an optional one."""
    if reference := schema.get("$ref"):
        name = reference.rpartition("/")[2]
        if other := STRING_OR.get(name.rpartition(".")[2]):
            return {"oneOf": [{"type": ["string", "null"]}, {"type": other}]}
        return {} if name in within else standalone(definitions[name], definitions, (*within, name))
    result = dict(schema)
    if "type" in schema:
        result["type"] = [schema["type"], "null"]
    for key in ("items", "additionalProperties"):
        if key in schema:
            result[key] = standalone(schema[key], definitions, within)
    if "properties" in schema:
        result["properties"] = {key: standalone(one, definitions, within) for key, one in schema["properties"].items()}
        result["additionalProperties"] = False
    return result


def write_schemas(folder: Path) -> None:
    with survey_api_servers.api_server(MINOR) as get:
        definitions = get("/openapi/v2")["definitions"]
    folder.mkdir()
    for name, schema in definitions.items():
        for kind in schema.get("x-kubernetes-group-version-kind", []):
            stem = "-".join(filter(None, [kind["kind"], kind["group"].partition(".")[0], kind["version"]])).lower()
            (folder / f"{stem}.json").write_text(json.dumps(standalone(schema, definitions, (name,))))


def command(setting: Setting, program: Path, manifests: Path) -> Command:
    location = setting.made("schemas", write_schemas) / "{{.ResourceKind}}{{.KindSuffix}}.json"
    return [program, "-strict", "-ignore-missing-schemas", "-output", "json", "-schema-location", location, manifests]
