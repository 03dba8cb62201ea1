import subprocess

import pytest
from acme_variants import EXAMPLE, variant


def test_the_examples_own_test_passes():
    done = subprocess.run(
        ["pytest", "-q", "-p", "no:cacheprovider"], cwd=EXAMPLE, capture_output=True, text=True
    )
    assert done.returncode == 0 and "1 passed" in done.stdout, done.stdout


def test_it_fails_the_test_with_each_failure(hookledger_conformance):
    with pytest.raises(pytest.fail.Exception, match="acme does not conform:\npromises: it has no"):
        hookledger_conformance(variant(fixtures=None))


def test_it_takes_other_fixtures(hookledger_conformance, fixtures):
    assert hookledger_conformance(variant(fixtures=None), str(fixtures))["fixtures"] == 2


def test_an_adapter_that_is_not_installed(hookledger_conformance):
    with pytest.raises(pytest.fail.Exception, match="no event adapter 'acme' is installed"):
        hookledger_conformance("acme")


def test_a_plugin_that_does_not_load(hookledger_conformance):
    with pytest.raises(pytest.fail.Exception, match=r"does not load \(ValueError"):
        hookledger_conformance(variant(id="Not An Id"))


def test_a_module_with_no_adapter(hookledger_conformance):
    with pytest.raises(pytest.fail.Exception, match="implement hookledger_event_adapter"):
        hookledger_conformance(subprocess)
