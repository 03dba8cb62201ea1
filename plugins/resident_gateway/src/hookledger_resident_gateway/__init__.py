"""The OpenClaw event adapter for hookledger."""
