"""Spans for an OpenTelemetry receiver."""
