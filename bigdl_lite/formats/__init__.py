"""File formats: BigDL's model files, and models exported for C."""
