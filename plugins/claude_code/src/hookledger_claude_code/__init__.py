"""The Claude Code adapters for hookledger."""
