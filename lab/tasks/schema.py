"""JSON Schemas for editors, derived from the same models that validate the files."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from lab.tasks.actions import ANNOTATIONS, Action
from lab.tasks.checks import CHECKS
from lab.tasks.control import BLOCKS, CONDITIONS, Block
from lab.tasks.network import Requested
from lab.tasks.spelling import VERBS, read_check

_SCALAR = ["string", "number", "boolean"]  # Text keeps its spelling, so `to: on` and `text: 42` are text.
_USE = {
    "type": "object",
    "description": "Splice in the steps of another file.",
    "properties": {"use": {"type": "string"}, "with": {"type": "object"}},
    "required": ["use"],
    "additionalProperties": False,
}


class _AsWritten(GenerateJsonSchema):
    def function_plain_schema(self, schema: core_schema.PlainValidatorFunctionSchema) -> JsonSchemaValue:
        return {"written": "Check" if schema["function"]["function"] is read_check else "Step"}

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        inner = super().function_before_schema(schema)
        return {"anyOf": [inner, inner["items"]]} if inner.get("type") == "array" else inner

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def json_schema(model: type[BaseModel]) -> dict[str, Any]:
    models = [model, *VERBS.values()]
    _, whole = models_json_schema([(each, "validation") for each in models], schema_generator=_AsWritten)
    definitions = _linked(whole["$defs"])
    target_fields = definitions["Target"]["anyOf"][-1]["properties"]
    steps = {verb: _step(kind, definitions.pop(kind.__name__), target_fields) for verb, kind in VERBS.items()}
    ends = {"type": "object", "description": "Between two targets or points.", "required": ["from", "to"]}
    steps["swipe"]["properties"]["swipe"]["anyOf"].append(ends)
    definitions |= steps
    definitions["Step"] = {"anyOf": [*({"$ref": f"#/$defs/{verb}"} for verb in steps), _USE]}
    checks: list[type[Action]] = [*CHECKS, Requested]
    definitions["Check"] = {"anyOf": [*({"$ref": f"#/$defs/{kind.verb}"} for kind in checks), _USE]}
    root = definitions.pop(model.__name__)
    return {"$schema": GenerateJsonSchema.schema_dialect, **root, "$defs": definitions}


def _step(kind: type[Action], details: dict[str, Any], target_fields: dict[str, Any]) -> dict[str, Any]:
    """`verb: details` with the annotations beside it; a bare value fills the action's main field."""
    if kind.verb in BLOCKS:
        return _block(BLOCKS[kind.verb], details)
    fields = details["properties"]
    notes = {name: fields[name] for name in ANNOTATIONS}
    if kind.main == "target":
        fields |= target_fields
        del details["required"]
    forms = [details]
    if len(details.get("required", ())) <= 1:
        main = fields[kind.model_fields[kind.main].alias or kind.main]
        forms.append({"type": _SCALAR} if kind.main == "target" else main)
    return {
        "type": "object",
        "properties": {kind.verb: {"description": details.pop("description"), "anyOf": forms}} | notes,
        "required": [kind.verb],
        "additionalProperties": False,
    }


def _block(kind: type[Block], details: dict[str, Any]) -> dict[str, Any]:
    fields = details["properties"]
    one = {"anyOf": [{"$ref": f"#/$defs/{each.verb}"} for each in CONDITIONS]}
    head: dict[str, Any] = {"anyOf": [one, {"type": "array", "items": one}]}
    if "while" in fields:
        limits = {"times": fields["times"], "while": head, "max": fields["max"]}
        head = {
            "anyOf": [
                fields["times"],
                {"type": "object", "properties": limits, "additionalProperties": False},
            ]
        }
    beside = {key: fields[key] for key in (*kind.body_keys, "timeout", "why")}
    if "retry" in fields:
        head, beside["optional"] = fields["retry"], fields["optional"]
    return {
        "type": "object",
        "properties": {kind.verb: {"description": details["description"], **head}} | beside,
        "required": [kind.verb],
        "additionalProperties": False,
    }


def _linked(schema: Any) -> Any:
    """pydantic rejects a $ref to a definition that it did not make, so those are put in afterwards."""
    if isinstance(schema, list):
        return [_linked(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if isinstance(schema.get("written"), str):
        return {"$ref": f"#/$defs/{schema['written']}"}
    if schema.get("type") == "string" and "enum" not in schema:
        return schema | {"type": _SCALAR}
    return {key: _linked(value) for key, value in schema.items()}
