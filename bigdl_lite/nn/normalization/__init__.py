"""Normalisation over a batch, over features, and over neighbours."""
