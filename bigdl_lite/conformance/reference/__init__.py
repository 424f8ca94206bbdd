"""Every op, layer, criterion, update rule and random stream as plain float64 NumPy, one module a family.

It is written to be read, checks no input, and uses nothing else of bigdl_lite.
"""
