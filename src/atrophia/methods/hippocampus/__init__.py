"""Sparse coding of hippocampal surface patches."""
