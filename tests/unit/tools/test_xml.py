import pytest

from maskwright_engine.tools.lark import UnsupportedTools
from maskwright_engine.tools.tags import to_lark
from tests.support.toolcalls import ToolGrammar

DEFINITIONS = {
    "colour": {"enum": ["red", "reddish", 7]},
    "tree": {"type": "object", "properties": {"kids": {"type": "array", "items": {"$ref": "#/$defs/tree"}}}},
}


def arguments(parameters, style="qwen_xml"):
    return {"type": "json_schema", "style": style, "json_schema": parameters}


def closed(properties, required=None):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties) if required is None else required,
        "additionalProperties": False,
        "$defs": DEFINITIONS,
    }


def qwen(**values):
    return "\n".join(f"<parameter={name}>\n{value}\n</parameter>" for name, value in values.items())


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        (
            {"type": "string"},
            ["", 'a "b" <i>\\c\n\n', "</param"],
            ["a</parameter>b", "<parameter=z>", "</function>"],
        ),
        ({"type": "string", "minLength": 1, "maxLength": 3}, ["a", "äöü"], ["", "abcd"]),
        ({"type": "string", "pattern": r"^\d+/\d$|x"}, ["10/2", "axb"], ["10/23", "a10/2", "\u0663/1"]),
        ({"type": "string", "pattern": r"^[$^|]\$"}, ["|$ on"], ["a$"]),
        ({"type": "string", "pattern": "(^a|b$)"}, ["a", "left to validation"], []),
        ({"type": "string", "format": "date"}, ["2024-02-29"], ["2024-04-31", "soon"]),
        ({"type": "string", "format": "email"}, ["a.b+c@example.org"], ["a b@example.org"]),
        ({"type": "integer", "maximum": 9}, ["9", "-3"], ["10", "1.5", '"1"']),
        ({"const": 5}, ["5"], ["6"]),
        ({"$ref": "#/$defs/colour"}, ["red", "reddish", "7"], ['"red"', "blue", "8"]),
        ({"$ref": "#/$defs/tree"}, ['{"kids": [{"kids": []}]}'], ['{"kids": [1]}']),
        ({"anyOf": [{"$ref": "#/$defs/tree"}, {"type": "null"}]}, ["null", "{}"], ["none"]),
        ({"anyOf": [{"type": "string", "maxLength": 2}, {"type": "null"}]}, ["nu", "null"], ["nul"]),
        ({"type": ["string", "array"], "items": {"type": "integer"}}, ["a[", "[1, 2]"], ['["a"]']),
        ({"allOf": [{"type": "string", "pattern": "^a"}, {"pattern": "z$"}]}, ["abz"], ["ab", "bz"]),
        (
            {"type": "object", "properties": {"const": {"$ref": "#/$defs/colour"}}},
            ['{"const": 7}'],
            ['{"const": 8}'],
        ),
        (True, ["text", "1", '{"a": []}'], ["{broken"]),
    ],
)
def test_a_value_is_held_to_its_schema(schema, good, bad):
    grammar = ToolGrammar(arguments(closed({"a": schema})))
    assert [value for value in good + bad if grammar.accepts(qwen(a=value))] == good


def test_required_arguments_are_there_and_each_comes_once_in_order():
    number = {"type": "integer"}
    grammar = ToolGrammar(arguments(closed({"a": number, "ab": number, "c": number}, ["ab"])))
    assert grammar.accepts(qwen(ab=1))
    assert grammar.accepts(qwen(a=1, ab=2, c=3))
    for text in ("", qwen(a=1, c=3), qwen(ab=1, a=2), qwen(ab=1) * 2, qwen(ab=1, z=2)):
        assert not grammar.accepts(text), text


def test_other_arguments_fit_additional_properties_and_cannot_replace_a_named_one():
    parameters = {"properties": {"a": {"const": 1}}, "additionalProperties": {"type": "boolean"}}
    grammar = ToolGrammar(arguments(parameters))
    assert grammar.accepts(qwen(a=1, ab="true", z="false"))
    assert not grammar.accepts(qwen(z=1))
    assert not grammar.accepts(qwen(a="true"))


def test_the_root_may_be_a_reference_or_a_union():
    shapes = {"anyOf": [closed({"r": {"type": "number"}}), closed({"inner": {"$ref": "#"}})]}
    grammar = ToolGrammar(arguments({"$ref": "#/$defs/shape", "$defs": {"shape": shapes}}))
    assert grammar.accepts(qwen(r=1.5))
    assert grammar.accepts(qwen(inner='{"inner": {"r": 2}}'))
    assert not grammar.accepts(qwen(r=1.5, inner='{"r": 2}'))


def test_the_newlines_that_the_parser_drops_do_not_count_towards_a_length():
    grammar = ToolGrammar(arguments(closed({"a": {"type": "string", "minLength": 1}})))
    values = ["x", "\nx", "x\n", "\n\n\n", "", "\n", "\n\n"]
    assert [value for value in values if grammar.accepts(f"<parameter=a>{value}</parameter>")] == values[:4]


def test_deepseek_says_whether_a_value_is_a_string():
    dsml = "\uff5cDSML\uff5c"
    grammar = ToolGrammar(arguments(closed({"a": {"$ref": "#/$defs/colour"}}), "deepseek_xml"), [dsml])
    element = f'<{dsml}parameter name="a" string="{{}}">{{}}</{dsml}parameter>'
    pairs = [("true", "red"), ("false", "7"), ("true", "7"), ("false", "red")]
    assert [grammar.accepts(element.format(*pair)) for pair in pairs] == [True, True, False, False]


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"type": "string"}, "must describe an object"),
        (closed({"a": {"$ref": "#/$defs/absent"}}), "leads nowhere"),
        (closed({"a": {"$ref": "other.json"}}), "not a pointer"),
        (closed({"a": {"allOf": [{"anyOf": [{}, {}]}] * 40}}), "fewer or simpler tools"),
        (
            closed({f"p{n}": {"items": {"$ref": "#"}, "type": "array"} for n in range(500)}),
            "fewer or simpler",
        ),
    ],
)
def test_parameters_that_cannot_be_written_are_refused_with_the_cause(parameters, cause):
    with pytest.raises(UnsupportedTools, match=cause):
        to_lark(arguments(parameters), {})
