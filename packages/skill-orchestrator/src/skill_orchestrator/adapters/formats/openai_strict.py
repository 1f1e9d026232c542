"""OpenAI's strict schemas, and the way back from arguments that fit one.

Every property is required there, so null stands for "left out". A mapping is a list of key and value pairs.
"""

from itertools import combinations
from typing import Any

from skill_core.hosting import Schema, branches, follow, subschemas
from skill_orchestrator.adapters import raw_json
from skill_orchestrator.adapters.formats.schemas import reachable
from skill_orchestrator.adapters.formats.strict import NotStrict, StrictSchema, members
from skill_orchestrator.adapters.tool import Tool

_NULL = {"type": "null"}
_REAL_NULL = {"set_to_null": True}
_REAL_NULL_SCHEMA = {
    "type": "object",
    "description": "Sets this to null, whereas null leaves it out.",
    "properties": {"set_to_null": {"type": "boolean", "enum": [True]}},
    "required": ["set_to_null"],
    "additionalProperties": False,
}


class OpenAiSchema(StrictSchema):
    enforced = (
        *("format", "pattern", "minItems", "maxItems"),
        *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    )

    def __init__(self, root: Schema) -> None:
        self._options: dict[int, list[Schema]] = {}
        super().__init__(root)
        self._check_size()

    def record(self, node: Schema) -> Schema:
        properties = {}
        for name, field in node.get("properties", {}).items():
            made = self.rewrite(field)
            if name not in node.get("required", ()):
                words = {"description": made.pop("description")} if "description" in made else {}
                options = [option for option in made.get("anyOf", [made]) if option != _NULL]
                if field.get("default", ...) is not None and any(map(_is_null, branches(field, self.root))):
                    options.append(_REAL_NULL_SCHEMA)
                made = {"anyOf": [*options, _NULL], **words}
            properties[name] = made
        return {"properties": properties, "required": list(properties)}

    def mapping(self, node: Schema) -> Schema:
        pair = {"key": {"type": "string"}, "value": node.get("additionalProperties")}
        return self.rewrite({"type": "array", "items": {"type": "object", "properties": pair, "required": list(pair)}})

    def union(self, options: list[Any]) -> list[Schema]:
        """The way back must be able to tell which alternative was meant."""
        opened = list(branches({"anyOf": options}, self.root))
        lists = [option for option in opened if _is_a("array", option) or _is_mapping(option)]
        records = [option for option in opened if _is_a("object", option) and not _is_mapping(option)]
        nested = any(_is_a("object", node) or "$ref" in node for option in lists for node in subschemas(option))
        if (len(lists) > 1 and nested) or any(_alike(*pair) for pair in combinations(records, 2)):
            raise NotStrict
        return super().union(options)

    def reshaped(self, schema: Any) -> list[Schema]:
        """The alternatives of a schema; none if its strict form takes the same values, all the way down."""
        if (options := self._options.get(id(schema))) is None:
            differs = any(
                _is_mapping(node) or node.get("properties", {}).keys() - node.get("required", ())
                for node in reachable(schema, self.root)
            )
            options = self._options[id(schema)] = list(branches(schema, self.root)) if differs else []
        return options

    def restore(self, value: Any, schema: Any) -> Any:
        """Whatever does not fit the strict schema is left as it is, for validation to judge."""
        options = self.reshaped(schema)
        for option in options:
            if type(value) is dict and "properties" in option and (len(options) == 1 or _fits(value, option, options)):
                return self._restore_record(value, option)
            if type(value) is list and _is_a("array", option):
                member = option.get("items") or option["prefixItems"][0]
                return [self.restore(item, member) if type(item) in (dict, list) else item for item in value]
            if type(value) is list and _is_mapping(option) and _are_pairs(value):
                return {pair["key"]: self.restore(pair["value"], option["additionalProperties"]) for pair in value}
        return value

    def _restore_record(self, value: dict[str, Any], node: Schema) -> dict[str, Any]:
        fields, required = node["properties"], node.get("required", ())
        restored: dict[str, Any] = {}
        for name, item in value.items():
            if item is None:
                if name in required or name not in fields:
                    restored[name] = None
            elif type(item) in (dict, list) and name in fields:
                real_null = item == _REAL_NULL and name not in required
                restored[name] = None if real_null else self.restore(item, fields[name])
            else:
                restored[name] = item
        return restored

    def _check_size(self) -> None:
        nodes = list(subschemas(self.schema))
        names = [name for node in nodes for name in (*node.get("properties", ()), *node.get("$defs", ()))]
        enums = [[str(value) for value in node["enum"]] for node in nodes if "enum" in node]
        values = [value for enum in enums for value in enum]
        if (
            len(names) > 5000
            or len(values) > 1000
            or len("".join(names + values)) > 120_000
            or any(len(enum) > 250 and len("".join(enum)) > 15_000 for enum in enums)
            or self._depth(self.schema, {}) > 10
        ):
            raise NotStrict

    def _depth(self, node: Schema, known: dict[str, int]) -> int:
        if reference := node.get("$ref"):
            if reference not in known:
                known[reference] = 0
                known[reference] = self._depth(follow(reference, self.schema), known)
            return known[reference]
        deepest = max((self._depth(member, known) for member in members(node)), default=0)
        return deepest + (node.get("type") in ("object", "array"))


def strict_schema(tool: Tool) -> OpenAiSchema | None:
    try:
        return OpenAiSchema(tool.input_schema)
    except NotStrict:
        return None


def restore(tool: Tool, args: Any) -> Any:
    """The arguments that the skill's own schema describes, as JSON text."""
    strict = tool.form(strict_schema)
    # The strict form is wordier, but not by this much. The call refuses such text for its size.
    if (
        not (strict and strict.reshaped(strict.root) and isinstance(args, str))
        or len(args) > 16 * tool.source.input.max_bytes
    ):
        return args
    try:
        fields = strict.root.get("properties", {})
        # A list or a string that keeps its shape is passed on unread.
        data = {
            name: text
            if memoryview(text)[0] in b'["' and not strict.reshaped(fields.get(name))
            else raw_json.read(text)
            for name, text in raw_json.members(args).items()
        }
        return raw_json.write(strict.restore(data, strict.root))
    except raw_json.UNREADABLE:
        return args


def _is_a(kind: str, node: Schema) -> bool:
    return kind in node.get("type", ())


def _is_null(node: Schema) -> bool:
    return _is_a("null", node) or None in node.get("enum", ())


def _is_mapping(node: Schema) -> bool:
    return isinstance(node.get("additionalProperties"), dict)


def _tags(node: Schema) -> dict[str, list[Any]]:
    """The values that each field with fixed choices may have in the strict form."""
    return {
        name: [*field.get("enum", [field.get("const")]), *([] if name in node.get("required", ()) else [None])]
        for name, field in node.get("properties", {}).items()
        if isinstance(field, dict) and ("const" in field or "enum" in field)
    }


def _alike(one: Schema, other: Schema) -> bool:
    tags = _tags(other)
    return one.get("properties", {}).keys() == other.get("properties", {}).keys() and all(
        any(value in tags[name] for value in values) for name, values in _tags(one).items() if name in tags
    )


def _fits(value: dict[str, Any], node: Schema, options: list[Schema]) -> bool:
    if sum("properties" in option for option in options) == 1:
        return True
    return value.keys() == node["properties"].keys() and all(value[key] in tags for key, tags in _tags(node).items())


def _are_pairs(items: list[Any]) -> bool:
    """A key that is given twice would lose a value, so such a list is none."""
    fitting = all(type(i) is dict and i.keys() == {"key", "value"} and type(i["key"]) is str for i in items)
    return fitting and len({item["key"] for item in items}) == len(items)
