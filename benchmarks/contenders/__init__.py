"""Contenders that are no single benchmark's peers: our real networks, and the machine's two limits."""
