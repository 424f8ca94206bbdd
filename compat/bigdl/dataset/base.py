"""Downloads."""

import os
import shutil
import sys
import tempfile
import time
from urllib.request import urlopen, urlretrieve

import numpy as np

from bigdl._lite import missing as _missing
from bigdl._lite.downloads import maybe_download

globals().update(_missing.all_unbuilt("Progbar display_table"))
