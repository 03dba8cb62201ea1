"""What this distribution adds to hookledger."""
