"""Algorithms on volumes. They see no diagnoses."""
