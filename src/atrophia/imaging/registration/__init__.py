"""Affine and diffeomorphic registration of images with the same contrast."""
