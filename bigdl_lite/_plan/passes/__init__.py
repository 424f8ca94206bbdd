"""What `compile` does to a trace. Each pass is one function from a trace to a quicker one."""

from bigdl_lite._plan.passes.centering import subtract_means_first
from bigdl_lite._plan.passes.constants import fold_constants
from bigdl_lite._plan.passes.copies import drop_copies, write_into_joins
from bigdl_lite._plan.passes.fusion import fuse_products
from bigdl_lite._plan.passes.in_place import run_in_place
from bigdl_lite._plan.passes.layouts import put_channels_last
from bigdl_lite._plan.trace import Constants, Trace


def improve(trace: Trace, constants: Constants) -> Trace:
    trace = fold_constants(subtract_means_first(trace), constants)
    trace = fuse_products(drop_copies(trace), constants)
    return run_in_place(put_channels_last(write_into_joins(trace)))
