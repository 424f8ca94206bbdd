"""What the 0.x and the 2.x names share.

The checks run from here because a real BigDL, installed later, overwrites `bigdl/__init__.py`.
"""

from bigdl._lite import environment

environment.refuse_real_bigdl()
environment.require_bigdl_lite()
environment.restore_numpy_aliases()
