"""Gaussian discriminative component analysis."""
