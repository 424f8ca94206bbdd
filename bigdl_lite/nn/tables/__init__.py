"""Layers that take or give tables."""
