"""Layers that rearrange, pad, repeat or choose elements."""
