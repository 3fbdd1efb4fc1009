"""Incremental PCA and LDA."""
