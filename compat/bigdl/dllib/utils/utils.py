"""BigDL 2's helpers for starting Spark."""

import os
import re
import sys

import numpy as np

from bigdl._lite.contexts import detect_conda_env_name, to_sample_rdd
from bigdl._lite.helpers import remove_batch
from bigdl._lite.samples import Sample
from bigdl.dllib.utils.log4Error import *
