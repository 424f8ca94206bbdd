"""Analytics Zoo's name for `bigdl.dllib.nncontext`."""

from bigdl.dllib.nncontext import *

get_nncontext = init_nncontext
