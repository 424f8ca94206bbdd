"""The parts of a checkpoint file, which `optim/checkpoints.py` puts together."""
