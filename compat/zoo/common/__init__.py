"""All of `nncontext`."""

from zoo.common.nncontext import *
