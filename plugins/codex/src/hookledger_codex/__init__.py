"""The Codex adapters for hookledger."""
