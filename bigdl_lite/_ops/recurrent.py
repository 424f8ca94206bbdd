"""A recurrent cell over a whole sequence. csrc/kernels/recurrent.h gives the operands' shapes."""

from bigdl_lite._core import Tensor, empty_like
from bigdl_lite._ops.entry import final_op, op
from bigdl_lite._ops.products import addmm

_GRU_GATES = 3


def _gradients(
    g: Tensor,
    y: Tensor,
    cells: Tensor,
    activated: Tensor,
    sums: Tensor,
    weight: Tensor,
    first_h: Tensor,
    first_c: Tensor,
    noise: Tensor,
    gates: float,
    activations: list[float],
) -> tuple[Tensor | None, ...]:
    """The first state gets no gradient."""
    given, size = (weight, first_h, first_c, noise), first_h.size(1)
    if activated.dim() != 3:  # evaluation mode didn't keep the gates
        activated = empty_like(sums)
        recur(empty_like(y), empty_like(cells), activated, sums, *given, gates, *activations)
    grad_sums = recur_backward(empty_like(sums), y, cells, activated, *given, g, gates, *activations)

    states, grad_weight = empty_like(y), empty_like(weight)
    states[:, 0], states[:, 1:] = first_h, y[:, :-1]
    for gate in range(int(gates)):
        is_candidate = gates == _GRU_GATES and gate == _GRU_GATES - 1
        seen = states * activated[..., :size] if is_candidate else states
        if noise.n_element():
            seen = seen * noise[gate][:, None]
        units = slice(gate * size, (gate + 1) * size)
        addmm(grad_weight[units], grad_sums.view(-1, int(gates) * size)[:, units].t(), seen.view(-1, size))
    return grad_sums, grad_weight, None, None, None


recur = op(
    "recur", "y cells activated; sums weight first_h first_c noise; gates activations*2", together=_gradients
)
recur_backward = final_op(
    "recur_backward", "grad_sums; y cells activated weight first_h first_c noise grad_y; gates activations*2"
)
