"""Feature decomposition with kernel discriminant analysis."""
