"""Sparse matrices as users bring them."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import bigdl_lite as bl
from bigdl_lite import nn, optim

DENSE = np.array([[0, 2, 0, 0, 1], [0, 0, 0, 0, 0], [3, 0, 4, 5, 0], [0, 0, 0, 0, 2]], np.float32)


def triple(dense):
    indices = np.argwhere(dense)[::-1].T
    return indices, dense[tuple(indices)], dense.shape


FORMS = [
    triple,
    scipy.sparse.csr_matrix,
    scipy.sparse.csc_array,
    scipy.sparse.coo_matrix,
    scipy.sparse.lil_matrix,
]


def twins():
    sparse, dense = nn.SparseLinear(5, 2), nn.Linear(5, 2)
    dense.set_weights(sparse.get_weights())
    return sparse, dense


@pytest.mark.parametrize("form", FORMS)
def test_it_gives_what_the_dense_matrix_gives(form):
    sparse, dense = twins()
    y = dense.forward(DENSE)
    assert_allclose(sparse.forward(form(DENSE)), y, atol=1e-6)
    sparse.backward(form(DENSE), y), dense.backward(DENSE, y)
    assert_allclose(sparse.grad_weight, dense.grad_weight, atol=1e-5)
    assert_allclose(sparse.predict(form(DENSE), batch_size=3), y, atol=1e-6)


def test_repeated_entries_add_up_and_a_matrix_may_have_none():
    sparse, dense = twins()
    assert_allclose(
        sparse.forward(([[0, 0], [1, 1]], [1, 2], (1, 5))), dense.forward([[0, 3, 0, 0, 0]]), atol=1e-6
    )
    assert_array_equal(sparse.forward(scipy.sparse.csr_matrix((2, 5))), dense.forward(np.zeros((2, 5))))


def test_a_matrix_of_four_terabytes_stays_sparse():
    size, layer = 1_000_000, nn.SparseLinear(1_000_000, 1, with_bias=False)
    assert_array_equal(layer.predict(scipy.sparse.identity(size), 250_000), layer.get_weights()[0].T)


@pytest.mark.parametrize("form", FORMS[:2])
def test_a_wide_and_deep_model_trains_as_its_dense_twin(form):
    def train(first, wide):
        model = nn.Sequential().add(nn.ParallelTable().add(first).add(nn.Identity())).add(nn.CAddTable())
        data = [wide, DENSE[:, :2]], DENSE[:, 3:]
        bl.manual_seed(2)
        optimizer = optim.Optimizer.create(model, data, nn.MSECriterion(), optim.MaxEpoch(3), 3)
        optimizer.set_validation(2, *data, optim.EveryEpoch(), [optim.Loss(nn.MSECriterion())])
        return optimizer.optimize().get_weights()[0]

    sparse, dense = twins()
    start = sparse.get_weights()[0]
    assert_allclose(train(sparse, form(DENSE)), train(dense, DENSE), atol=1e-6)
    assert (sparse.get_weights()[0] != start).all()


def test_joined_matrices_and_bags_of_ids():
    sparse, dense = twins()
    joined = nn.Sequential().add(nn.SparseJoinTable(2)).add(sparse)
    assert_allclose(
        joined.forward([triple(DENSE[:, :2]), triple(DENSE[:, 2:])]), dense.forward(DENSE), atol=1e-6
    )
    bags = nn.LookupTableSparse(5, 1, "mean")
    bags.set_weights([np.array([[10], [20], [30], [40], [50]])])
    assert_allclose(bags.forward(scipy.sparse.csr_matrix(DENSE)).ravel(), [15, 0, 40, 20])


def test_an_exported_model_takes_rows_up_to_the_examples_longest(tmp_path):
    layer = nn.SparseLinear(5, 2)
    bl.export(layer, triple(DENSE), tmp_path / "model.bdl")
    predictor = bl.Predictor.load(tmp_path / "model.bdl")
    assert_allclose(predictor.predict(triple(DENSE[:2])), layer.forward(triple(DENSE[:2])), atol=1e-6)
    with pytest.raises(ValueError, match="a row has 5 entries, and the example's longest had 3"):
        predictor.predict(triple(np.ones((2, 5))))


@pytest.mark.parametrize(
    ("layer", "x", "message"),
    [
        (nn.SparseLinear(5, 2), DENSE, "expected a sparse matrix"),
        (nn.SparseLinear(6, 2), triple(DENSE), r"shape \(N, 6\), not \(4, 5\)"),
        (nn.SparseLinear(5, 2), ([[0], [5]], [1], (1, 5)), "count from 0"),
        (nn.SparseLinear(5, 2), ([[0, 1]], [1], (1, 5)), r"indices of shape \(2, n\)"),
        (nn.LookupTableSparse(4, 2), triple(DENSE), "from 1 to 4, but got 5"),
        (nn.Linear(5, 2), scipy.sparse.csr_matrix(DENSE), "Linear"),
    ],
)
def test_a_wrong_matrix_is_explained(layer, x, message):
    with pytest.raises((TypeError, ValueError), match=message):
        layer.forward(x)


@pytest.mark.parametrize("combiner", ["sum", "Mean"])
def test_ids_with_factors_compile_and_any_scipy_format_feeds_the_result(combiner):
    layer, ids = nn.LookupTableSparse(1000, 8, combiner), scipy.sparse.dok_matrix(DENSE)
    assert_allclose(bl.compile(layer, [ids, ids]).predict([ids, ids]), layer.predict([ids, ids]), atol=1e-5)
    assert_allclose(bl.compile(layer, ids).predict(ids), layer.predict(ids), atol=1e-5)


def test_errors_speak_of_the_sparse_matrix_and_not_of_its_parts():
    with pytest.raises(ValueError, match=r"its input is sparse float32 \(4, 5\)"):
        nn.Linear(5, 2).predict(triple(DENSE))
    with pytest.raises(ValueError, match="must have 5 columns, not 4"):
        bl.compile(nn.SparseLinear(5, 2), triple(DENSE)).predict(triple(DENSE[:, :4]))
