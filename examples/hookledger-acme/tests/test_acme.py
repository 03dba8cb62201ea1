import hookledger_acme


def test_acme_conforms(hookledger_conformance):
    hookledger_conformance(hookledger_acme)
