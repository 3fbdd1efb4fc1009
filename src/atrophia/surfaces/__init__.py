"""Algorithms on meshes. No files, no labels."""
