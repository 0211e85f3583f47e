"""Fits the refinement's weights. It is tested, and not installed."""
