"""The release of BigDL whose API the 2.x names have."""

__version__ = "2.3.0"
