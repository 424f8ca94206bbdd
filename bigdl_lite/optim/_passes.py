"""A batch's way through the model and back."""

from bigdl_lite._engine.calls import Pass, backward_within, forward_within
from bigdl_lite._engine.state import settings, walk
from bigdl_lite._engine.tables import Activity
from bigdl_lite._inference.survey import as_batch_for
from bigdl_lite.nn.module import Module


def output_for(module: Module, x: Activity) -> Activity:
    """`forward` on a batch, as a container runs it, which is past any override of that method."""
    with as_batch_for(module, x), Pass(x) as now:
        return forward_within(module, x, now)


def accumulate_gradients(module: Module, x: Activity, grad_output: Activity, penalizes: bool = True) -> None:
    """`backward`, less the work that only the input's gradient needs. Layers keep no large `grad_input`."""
    with as_batch_for(module, x), Pass((x, grad_output)) as now:
        now.drops_gradients = True
        now.regularized.update(() if penalizes else map(settings, walk(module)))
        backward_within(module, x, grad_output, now, False, True)
