"""What the runner takes for a valid tree and for a match, on spans made by hand."""

import pytest

from hookledger import Span, SpanKind, Tree
from hookledger_conformance._fixtures import Fixture
from hookledger_conformance._forest import Forest
from hookledger_conformance._matching import differences


def tree(*spans):
    made = {
        span_id: Span(span_id, SpanKind(kind), 0, 0, 0, parent, name=span_id)
        for span_id, kind, parent in spans
    }
    return Tree(None, spans=made)


@pytest.mark.parametrize(
    ("trees", "flaw"),
    [
        ([tree(("s", "session", None), ("t", "turn", "s"))], None),
        ([tree(("c", "tool", None))], None),
        ([tree(("s", "session", None), ("t", "turn", None))], "one turn span has no parent"),
        ([tree(("t", "turn", "gone"))], "the parent of one turn span does not exist"),
        ([tree(("a", "session", "b")), tree(("b", "session", "a"))], "a span is its own ancestor"),
    ],
)
def test_flaws(trees, flaw):
    assert Forest(trees).flaw() == flaw


def test_a_cycle_that_a_tree_does_not_list():
    looped = tree(("s", "session", None), ("a", "agent", "b"), ("b", "tool", "a"))
    assert Forest([looped], written="sab").flaw() == "a span is its own ancestor"


def test_a_vague_expectation_leaves_a_precise_one_its_span():
    forest = Forest([tree(("s", "session", None), ("read", "tool", "s"), ("edit", "tool", "s"))])
    children = [{"kind": "tool"}, {"kind": "tool", "name": "read"}]
    fixture = Fixture("f", [], [{"kind": "session", "children": children}], None, [])
    assert list(differences(fixture, forest)) == []
    children[0]["name"] = "read"
    assert list(differences(fixture, forest)) == [
        'session s > tool 2 edit: expected name "read", recorded "edit"'
    ]
