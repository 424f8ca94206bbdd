"""Recurrent cells, and the containers that run them."""
