"""Measures: pure functions of one scan, which never see a diagnosis, and their store."""
