"""Time, token and tool reports for hookledger."""
