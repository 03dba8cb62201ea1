"""Parquet tables in a place that many roots share."""
