"""The conformance runner for hookledger's event adapters."""
