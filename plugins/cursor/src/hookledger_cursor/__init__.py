"""The Cursor adapters for hookledger."""
