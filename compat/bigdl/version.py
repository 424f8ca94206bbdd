"""The release of BigDL whose API the 0.x names have."""

__version__ = "0.13.0"
