import pytest
from acme_variants import EXAMPLE, SOURCE


@pytest.mark.parametrize("adapter", ["claude-code", "codex", "cursor", "resident-gateway"])
def test_it_conforms(hookledger_conformance, adapter):
    report = hookledger_conformance(adapter)
    assert report["bad_fields"] and report["faulty_streams"]


def test_the_example_is_under_100_lines():
    assert list((EXAMPLE / "src").rglob("*.py")) == [SOURCE]
    assert len(SOURCE.read_text().splitlines()) < 100
