"""File formats: BigDL's model files, checkpoints, and models exported for C."""
