"""The release that the names follow."""

from bigdl.version import __version__
