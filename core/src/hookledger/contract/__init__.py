"""The event contract: what a row may say, and its wire form."""
