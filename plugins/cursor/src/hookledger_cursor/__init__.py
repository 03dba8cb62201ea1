"""The Cursor event adapter for hookledger. It is reached through its entry point."""
