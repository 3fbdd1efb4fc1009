"""Splits, nested cross-validation and metrics."""
