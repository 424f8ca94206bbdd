"""Convolutions of images, sequences and volumes."""
