"""Distances and cosines: between a table's entries, and from the input to trained vectors."""

from collections.abc import Iterator

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite.nn._activity import Activity, unpack_table
from bigdl_lite.nn._buffers import constant, shaped_like
from bigdl_lite.nn._declaration import declared, flag, integer
from bigdl_lite.nn._weighted import JointBackward, Weighted
from bigdl_lite.nn.initialization import VariableFormat
from bigdl_lite.nn.module import Module
from bigdl_lite.nn.norms import power_slopes, power_sums
from bigdl_lite.nn.products import as_rows

__all__ = ["Cosine", "CosineDistance", "Euclidean", "PairwiseDistance"]


def _inverse_norms(out: Tensor, rows: Tensor, eps: float) -> Tensor:
    """A column of 1 / sqrt(sum(row ** 2) + eps)."""
    sums = _ops.sum_product_to(out.resize(len(rows), 1), rows, rows)
    return _ops.power(sums, sums, -0.5, 1, eps)


@declared
class CosineDistance(Module):
    """y[n] = the cosine between a[n] and b[n], for the table [a, b] of shape (N, C). Two vectors give (1,).

    1e-12 is added to each squared length.
    """

    _keeps_output = True

    def _build(self) -> None:
        self._inverse_a, self._inverse_b, self._along, self._against = self._declare_buffers(
            "_inverse_a _inverse_b _along _against"
        )

    def update_output(self, x: list[Tensor]) -> Tensor:
        a, b = as_rows(unpack_table(x, "a", "b"))
        y: Tensor = self.output.resize(len(a))
        cosines = _ops.sum_product_to(y[:, None], a, b)
        cosines.cmul(_inverse_norms(self._inverse_a, a, 1e-12)).cmul(
            _inverse_norms(self._inverse_b, b, 1e-12)
        )
        return y

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        grad_input: list[Tensor] = shaped_like(self.grad_input, x)
        rows, inverses, column = as_rows(x), (self._inverse_a, self._inverse_b), grad_output[:, None]
        along = _ops.cmul(self._along.resize_as(column), *inverses).cmul(column)
        for gradient, own, other, inverse in zip(
            as_rows(grad_input), rows, rows[::-1], inverses, strict=True
        ):
            against = (
                _ops.cmul(self._against.resize_as(column), column, self.output[:, None])
                .cmul(inverse)
                .cmul(inverse)
            )
            _ops.addcmul(gradient, _ops.cmul(gradient, other, along), own, against, -1)
        return grad_input


@declared
class PairwiseDistance(Module):
    """y[n] = the `norm`-norm of a[n] - b[n], for the table [a, b] of shape (N, C). Two vectors give (1,).

    As in BigDL, the gradient divides by y + 1e-6, and with a `norm` of 1 the slope at 0 is -1.
    """

    norm: int = integer(least=1, default=2)
    _keeps_output = True

    def _build(self) -> None:
        self._difference, self._sizes, self._factors = self._declare_buffers("_difference _sizes _factors")

    def update_output(self, x: list[Tensor]) -> Tensor:
        a, b = as_rows(unpack_table(x, "a", "b"))
        y: Tensor = self.output.resize(len(a))
        power_sums(y[:, None], _ops.sub(self._difference.resize_as(a), a, b), self.norm, self._sizes)
        return y.pow(1 / self.norm)

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        grad_input: list[Tensor] = shaped_like(self.grad_input, x)
        grad_a, grad_b = as_rows(grad_input)
        factors = _ops.power(self._factors.resize_as(grad_output), self.output, 1 - self.norm, 1, 1e-6).cmul(
            grad_output
        )
        if self.norm == 1:
            _ops.bend(grad_a, self._difference, factors[:, None], constant(self.dtype, -1))
        else:
            _ops.cmul(grad_a, power_slopes(self._difference, self.norm, 0, self._sizes), factors[:, None])
        _ops.scale(grad_b, grad_a, -1)
        return grad_input


@declared
class _ToWeights(Weighted):
    input_size: int = integer(least=1)
    output_size: int = integer(least=1)
    _keeps_output = True

    def _rows(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """x and the output, as batches."""
        if not isinstance(x, Tensor) or x.dim() not in (1, 2) or x.size(-1) != self.input_size:
            raise ValueError(f"expected shape ({self.input_size},) or (N, {self.input_size})")
        return *as_rows([x]), *as_rows([self.output.resize(*x.shape[:-1], self.output_size)])  # type: ignore[return-value]


@declared
class Cosine(_ToWeights):
    """y[n, o] = the cosine between x[n] and weight[o], for x of shape (input_size,) or (N, input_size).

    The weight is (output_size, input_size), and starts uniform within 1 / sqrt(output_size) of 0. A row of
    zeros has the cosine 0.
    """

    def _build(self) -> None:
        self._declare(
            [self.output_size, self.input_size], VariableFormat.OUT_IN, None, fan_in=self.output_size
        )
        self._inverse_x, self._inverse_w, self._along, self._against = self._declare_buffers(
            "_inverse_x _inverse_w _along _against"
        )

    def update_output(self, x: Tensor) -> Activity:
        rows, y = self._rows(x)
        _ops.linear(y, rows, self.weight, self._no_bias).cmul(_inverse_norms(self._inverse_x, rows, 1e-24))
        y.cmul(_inverse_norms(self._inverse_w, self.weight, 1e-24).t())
        return self.output

    def _add_gradient(
        self, out: Tensor, x: Tensor, grad_output: Tensor, of_weight: bool, scale: float
    ) -> None:
        """The two sides are alike, but for a transposition."""
        (rows, y), (gradient,) = self._rows(x), as_rows([grad_output])
        along = _ops.cmul(self._along.resize_as(y), gradient, self._inverse_x).cmul(self._inverse_w.t())
        own, other, inverse = rows, self.weight, self._inverse_x
        if of_weight:
            own, other, inverse = other, own, self._inverse_w
            along, gradient, y = along.t(), gradient.t(), y.t()
        against = (
            _ops.sum_product_to(self._against.resize_as(inverse), gradient, y).cmul(inverse).cmul(inverse)
        )
        _ops.addcmul(out, _ops.addmm(out, along, other, beta=of_weight, alpha=scale), own, against, -scale)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        grad_input: Tensor = self.grad_input.resize_as(x)
        self._add_gradient(as_rows([grad_input])[0], x, grad_output, of_weight=False, scale=1)
        return grad_input

    def acc_grad_parameters(self, x: Tensor, grad_output: Tensor) -> None:
        if self.scale_w:
            self._add_gradient(self.grad_weight, x, grad_output, of_weight=True, scale=self.scale_w)


_MOST_DIFFERENCES = 1 << 19  # at a time: enough to share among threads, and few enough for their caches


@declared
class Euclidean(_ToWeights, JointBackward):
    """y[n, o] = the distance from x[n] to weight[:, o], for x of shape (input_size,) or (N, input_size).

    The weight is (input_size, output_size), and starts uniform within 1 / sqrt(input_size) of 0. As in BigDL,
    the gradient divides by y + 1e-7. `fast_backward` is only stored.
    """

    fast_backward: bool = flag(default=True)

    def _build(self) -> None:
        self._declare(
            [self.input_size, self.output_size], VariableFormat.IN_OUT, None, fan_in=self.input_size
        )
        self._block, self._factors = self._declare_buffers("_block _factors")

    def _differences(self, rows: Tensor) -> Iterator[tuple[slice, Tensor]]:
        """Some rows at a time, less each weight. Expanding the square would cancel at short distances."""
        step = max(_MOST_DIFFERENCES // self.weight.n_element(), 1)
        for start in range(0, len(rows), step):
            some = rows[start : start + step]
            block = self._block.resize(len(some), *self.weight.shape)
            yield slice(start, start + step), _ops.sub(block, some[..., None], self.weight)

    def update_output(self, x: Tensor) -> Tensor:
        rows, y = self._rows(x)
        for some, differences in self._differences(rows):
            _ops.sum_product_to(y[some, None], differences, differences)
        return _ops.sqrt(self.output, self.output)

    def _differentiate(self, x: Tensor, grad_output: Tensor, to_input: bool, to_weights: bool) -> Tensor:
        rows, y = self._rows(x)
        grad_input: Tensor = self.grad_input.resize_as(x) if to_input else self.grad_input
        factors = _ops.cdiv(self._factors.resize_as(y), grad_output, _ops.affine(self._factors, y, 1, 1e-7))
        for some, differences in self._differences(rows):
            if to_input:
                _ops.sum_product_to(as_rows([grad_input])[0][some, :, None], differences, factors[some, None])
            if to_weights and self.scale_w:
                _ops.sum_product_to(
                    self.grad_weight, differences, factors[some, None], beta=1, alpha=-self.scale_w
                )
        return grad_input
