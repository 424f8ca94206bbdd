"""Plans: a forward pass as a list of op calls, which the C library replays without knowing any layer."""
