"""OpenTelemetry, Parquet and CSV exports for hookledger."""
