"""A local web dashboard for hookledger."""
