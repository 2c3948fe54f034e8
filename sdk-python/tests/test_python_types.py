import pytest
from jsonschema import Draft202012Validator

from openclaw.tools._docstring import parse

TYPES = """
from __future__ import annotations
import dataclasses, datetime, enum, pathlib
from typing import *
from openclaw import tool

class Colour(enum.Enum):
    RED = "red"

@dataclasses.dataclass
class Point:
    x: int
    colour: Colour = Colour.RED

@dataclasses.dataclass
class Tree:
    children: list[Tree]

class Options(TypedDict, total=False):
    at: Point
"""

# A hint, JSON that fits it, what the tool then gets, and JSON that does not fit.
CASES = [
    ("int", 2.0, "2", 2.5),
    ("float", 2, "2.0", "2"),
    ("bool | None", None, "None", 0),
    ("Optional[Colour]", "red", "<Colour.RED: 'red'>", "blue"),
    ("Literal['a', 1]", 1, "1", "b"),
    ("int | str", "7", "'7'", []),
    ("datetime.date | str", "soon", "'soon'", 1),
    ("list[int] | list[str]", ["1"], "['1']", [None]),
    ("list[Colour]", ["red"], "[<Colour.RED: 'red'>]", "red"),
    ("set[int]", [1], "{1}", ["1"]),
    ("tuple[int, str]", [1, "a"], "(1, 'a')", [1]),
    ("tuple[float, ...]", [1], "(1.0,)", ["a"]),
    ("dict[int, float]", {"1": 2}, "{1: 2.0}", {"1": "a"}),
    ("Tree | Point", {"x": 1}, "Point(x=1, colour=<Colour.RED: 'red'>)", {"y": 1}),
    (
        "Tree",
        {"children": [{"children": []}]},
        "Tree(children=[Tree(children=[])])",
        {"children": [1]},
    ),
    ("Options", {"at": {"x": 1}}, "{'at': Point(x=1, colour=<Colour.RED: 'red'>)}", {"at": {}}),
    ("Annotated[int, 'Age', {'minimum': 0}]", 1, "1", -1),
    ("pathlib.Path", "a/b", "PosixPath('a/b')", 1),
    (
        "datetime.datetime",
        "2030-01-02T03:04:00Z",
        "datetime.datetime(2030, 1, 2, 3, 4, tzinfo=datetime.timezone.utc)",
        1,
    ),
]


def accepts(tool, arguments):
    Draft202012Validator.check_schema(tool["inputSchema"])
    return Draft202012Validator(tool["inputSchema"]).is_valid(arguments)


def test_each_hint_gives_a_schema_and_a_value_of_that_type(project):
    tools = [
        f"@tool\ndef t{n}(value: {case[0]}) -> OnlyForTypeCheckers: return repr(value)\n"
        for n, case in enumerate(CASES)
    ]
    host = project({"a.py": TYPES + "".join(tools)}).start()
    for n, (hint, good, received, bad) in enumerate(CASES):
        assert accepts(host.tools[f"t{n}"], {"value": good}), hint
        assert not accepts(host.tools[f"t{n}"], {"value": bad}), hint
        assert host.call(f"t{n}", value=good) == received, hint


def test_a_signature_and_its_options_make_the_registration(run):
    host = run('''
        from typing import Annotated

        @tool(name="find", title="Find", timeout=1.5, annotations={"readOnlyHint": True})
        def search(query: str, limit: Annotated[int, "At most"] = 5):
            """Search.

            Args:
                query: The words.
            """
    ''')
    assert host.tools["find"] == {
        "name": "find",
        "title": "Find",
        "description": "Search.",
        "timeoutMs": 1500,
        "annotations": {"readOnlyHint": True},
        "inputSchema": {
            "type": "object",
            "properties": {
                "query": {"type": "string", "description": "The words."},
                "limit": {"type": "integer", "description": "At most", "default": 5},
            },
            "required": ["query"],
            "additionalProperties": False,
        },
    }


def test_rich_results_become_json(project):
    source = """
@tool
def rich():
    return [Point(1), datetime.date(2030, 1, 2), pathlib.Path("/a"), {3}, (4,)]
"""
    result = project({"a.py": TYPES + source}).start().call("rich")
    assert result == [{"x": 1, "colour": "red"}, "2030-01-02", "/a", [3], [4]]


def test_pydantic_models_go_in_and_out(run):
    host = run("""
        import datetime, pydantic

        class Stop(pydantic.BaseModel):
            day: datetime.date

        class Trip(pydantic.BaseModel):
            stops: list[Stop]

        @tool
        def first(trips: list[Trip]):
            return trips[0].stops[0]
    """)
    assert not accepts(host.tools["first"], {"trips": [{"stops": [{}]}]})
    assert host.call("first", trips=[{"stops": [{"day": "2030-01-02"}]}]) == {"day": "2030-01-02"}
    error = host.failure("first", trips=[{"stops": [{"day": "never"}]}])
    assert error["code"] == -32602
    assert "'trips'" in error["message"]


def test_a_hint_without_a_json_form_names_the_tool_and_parameter(project):
    host = project({"a.py": TYPES + "@tool\ndef apply(action: Callable): ..."})
    assert "'apply': parameter 'action'" in host.error(host.initialize())["message"]


@pytest.mark.parametrize(
    "section",
    [
        "Args:\n    a (int): One\n        and: more.\n    b: Two.",
        ":param int a: One\n    and: more.\n:param b: Two.",
        "Parameters\n----------\na : int\n    One\n    and: more.\nb\n    Two.",
    ],
)
def test_the_common_docstring_styles_describe_parameters(section):
    assert parse(f"Summary.\n\n{section}") == ("Summary.", {"a": "One and: more.", "b": "Two."})
