"""Headless agent runs with a receipt from hookledger."""
