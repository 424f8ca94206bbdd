"""A layer is not a call: several places, a user's repeated calls, and predictions beside other work."""

import argparse
import collections
import copy
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import attrgetter, itemgetter
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bigdl_lite as bl
from bigdl_lite import Tensor, _core, nn, optim
from bigdl_lite.nn.containers.plain import chain

F64 = {"dtype": "float64"}
X, OTHER = np.random.default_rng(0).normal(size=(2, 4, 3))


def tower():
    return chain(nn.Linear(3, 3, **F64), nn.BatchNormalization(3, **F64), nn.Tanh(**F64), nn.Dropout(**F64))


class Undeclared(nn.Module):
    """y = x ** 3, with a call's state in every place where a user may keep it without telling us."""

    def __init__(self):
        super().__init__(**F64)
        self.square, self.parts, self.array = Tensor(**F64), {"x": [Tensor(**F64)]}, np.zeros(1)
        self.keep = self._keep

    def _keep(self, x):
        self.total, self.array[0] = x.sum(), x.sum()
        return self.parts["x"][0].resize_as(x).copy(x)

    def update_output(self, x):
        return self.output.resize_as(x).cmul(self.square.resize_as(x).cmul(x, x), self.keep(x))

    def update_grad_input(self, x, grad_output):
        assert self.total == self.array[0] == x.sum() and self.parts["x"][0].equal(x)
        return self.grad_input.resize_as(x).cmul(self.square, grad_output).mul(3)


class Memo:
    slope = None


class InPlainPython(nn.Module):
    """y = tanh(x), with arrays kept in containers that start without any."""

    def __init__(self):
        super().__init__(**F64)
        self.saved, self.slots, self.memo, self.context = {}, [None], Memo(), SimpleNamespace()

    def update_output(self, x):
        y = self.saved["y"] = self.slots[0] = self.context.y = np.tanh(x.numpy())
        self.memo.slope = 1 - y * y
        return Tensor(self.saved["y"])

    def update_grad_input(self, x, grad_output):
        assert self.saved["y"] is self.slots[0] is self.context.y
        assert_array_equal(self.context.y, np.tanh(x.numpy()))
        return grad_output * Tensor(self.memo.slope)


class InTorchsStyle(nn.Container):
    """Calls its children's three methods itself, and reads their outputs."""

    def __init__(self):
        super().__init__(**F64)
        self.add(nn.Linear(3, 3, **F64))
        self.last = nn.Sigmoid(**F64)

    def update_output(self, x):
        self.modules[0].update_output(x)
        return self.last.update_output(self.modules[0].output)

    def update_grad_input(self, x, grad_output):
        return self.modules[0].update_grad_input(
            x, self.last.update_grad_input(self.modules[0].output, grad_output)
        )

    def acc_grad_parameters(self, x, grad_output):
        self.modules[0].acc_grad_parameters(x, self.last.grad_input)


class WithAFeature(nn.Sequential):
    """Also reads a layer's output within itself."""

    def __init__(self):
        super().__init__()
        self.add(nn.Linear(3, 3, **F64)).add(nn.Tanh(**F64))

    def update_output(self, x):
        assert super().update_output(x).equal(self.modules[0].output.clone().tanh())
        return self.modules[1].output


@pytest.mark.parametrize("make", [tower, Undeclared, InPlainPython, InTorchsStyle, WithAFeature])
def test_one_layer_at_many_places_has_the_right_gradients(make):
    layer, x = make(), nn.Input(**F64)
    branches = nn.ConcatTable().add(layer).add(chain(nn.MulConstant(0.5, **F64), layer, layer))
    model = nn.Model(x, layer(nn.CMulTable(**F64)(branches(x))))
    assert nn.check_gradients(model, X / 2) < 1e-6
    assert len(model.get_weights()) == len(layer.get_weights())


@pytest.mark.parametrize("make", [tower, Undeclared, InPlainPython, InTorchsStyle, WithAFeature])
def test_predict_leaves_a_pending_backward_alone(make):
    results = []
    for predicts in False, True:
        bl.manual_seed(1)
        model = chain(make())
        model.forward(X)
        if predicts:
            assert_array_equal(model.predict(OTHER), copy.deepcopy(model).evaluate().forward(OTHER))
            model.predict_class(OTHER), model.evaluate((OTHER, OTHER), 3, optim.Loss(nn.MSECriterion()))
        results.append([model.backward(X, OTHER), *map(np.array, model.parameter_tensors()[1])])
    np.testing.assert_equal(*results)


def test_a_part_of_a_users_layer_may_stand_elsewhere_too():
    users = InTorchsStyle()
    for order in 1, -1:
        assert nn.check_gradients(chain(*[users.last, users, users.modules[0]][::order]), X) < 1e-6


def test_further_places_follow_the_layers_settings_and_reuse_their_buffers():
    layer = nn.CMul([3], nn.L2Regularizer(0.5), **F64)
    model, x = chain(layer, nn.Dropout(**F64), layer), Tensor(X)
    model.modules.insert(1, model.modules[1])  # the list is the user's to edit
    layer.set_weights([np.ones(3)])
    assert_array_equal(model.evaluate().forward(x), X)
    model.freeze().backward(x, x)
    assert not layer.grad_weight.numpy().any()
    allocations = _core._allocation_count()
    model.unfreeze().forward(x), model.backward(x, x)
    assert _core._allocation_count() == allocations
    model.zero_grad_parameters()
    model.set_scale_w(2).forward(x), model.backward(x, x)
    assert_allclose(layer.grad_weight, 2 * (2 * (X * X).sum(0) + 0.5))  # and one penalty


def test_an_error_names_the_place_and_not_just_the_layer():
    layer = nn.Linear(3, 2)
    for call in "forward", "predict":
        with pytest.raises(ValueError, match=r"Sequential\(\)\[2\] > Linear\(3, 2\)"):
            getattr(chain(layer, nn.Tanh(), layer), call)(X)


class Siamese(nn.Module):
    """y = f(x) * f(2 * x), by one child f that it calls twice."""

    def __init__(self, child, order, halves, refills):
        super().__init__(**F64)
        self.child, self.order, self.halves, self.refills = child, order, halves, refills
        self.declare_buffer("given")

    def input_for(self, x, call):
        return (self.given if self.refills else Tensor(**F64)).resize_as(x).copy(x).mul(call + 1)

    def update_output(self, x):
        self.results = []
        for call in 0, 1:
            self.child.forward(self.input_for(x, call))
            self.results.append(self.child.output.clone())
        return self.results[0] * self.results[1]

    def each_call(self, method, x, grad_output):
        return {
            call: copy.copy(method(self.input_for(x, call), grad_output * self.results[1 - call]))
            for call in (0, 1)[:: self.order]
        }

    def update_grad_input(self, x, grad_output):
        parts = self.each_call(
            self.child.update_grad_input if self.halves else self.child.backward, x, grad_output
        )
        return parts[0] + 2 * parts[1]

    def acc_grad_parameters(self, x, grad_output):
        if self.halves:
            self.each_call(self.child.acc_grad_parameters, x, grad_output)


@pytest.mark.parametrize("refills", [False, True], ids=["new inputs", "one input"])
@pytest.mark.parametrize("halves", [False, True], ids=["backward", "halves"])
@pytest.mark.parametrize("order", [1, -1], ids=["in order", "reversed"])
@pytest.mark.parametrize("make", [tower, lambda: nn.Tanh(**F64), Undeclared, InTorchsStyle])
def test_a_users_layer_may_call_one_child_twice(make, order, halves, refills):
    layer = Siamese(make(), order, halves, refills)
    assert nn.check_gradients(chain(layer, layer), X / 3) < 1e-6


def test_calls_on_one_input_with_different_outputs_are_refused():
    class TwoMasks(nn.Module):
        def __init__(self):
            super().__init__(**F64)
            self.drop = nn.Dropout(**F64)

        def update_output(self, x):
            return [self.drop.forward(x), self.drop.forward(x)]

        def update_grad_input(self, x, grad_output):
            return self.drop.backward(x, grad_output[1]) + self.drop.backward(x, grad_output[0])

    layer = TwoMasks()
    with pytest.raises(ValueError, match="different outputs for one input"):
        layer.backward(np.ones(100), layer.forward(np.ones(100)))
    assert nn.check_gradients(layer.evaluate(), X) < 1e-6


def test_a_backward_that_fits_none_of_the_calls_is_refused():
    layer = Siamese(tower(), 1, False, False)
    layer.forward(X)
    with pytest.raises(ValueError, match="never ran on the input"):
        layer.backward(OTHER, X)


class Calling(nn.Module):
    """A user's layer, from functions of the layer and its arguments."""

    def __init__(self, forward, backward=None, **attributes):
        super().__init__(**F64)
        vars(self).update(attributes, compute=forward, differentiate=backward)

    def update_output(self, x):
        return self.compute(self, x)

    def update_grad_input(self, x, grad_output):
        return self.differentiate(self, x, grad_output)


def test_a_twice_calling_layer_may_be_called_twice():
    inner = Siamese(nn.Tanh(**F64), 1, False, False)
    assert nn.check_gradients(Siamese(inner, -1, False, False), X / 3) < 1e-6


def test_a_repeated_childs_last_output_is_not_taken_for_an_earlier_one():
    layer = Calling(
        lambda self, x: self.tanh.forward(self.linear.forward(self.tanh.forward(x))),
        lambda self, x, g: self.linear.backward(self.tanh.output, g),
        tanh=nn.Tanh(**F64),
        linear=nn.Linear(3, 3, **F64),
    )
    with pytest.raises(ValueError, match="only its last call's `output`"):
        layer.backward(X, layer.forward(X))


@pytest.mark.parametrize("way", ["closure", "partial", "hook"])
def test_predict_is_in_evaluation_mode_however_a_child_is_reached(way):
    child = tower()
    expected = copy.deepcopy(child).evaluate().forward(X)
    if way == "hook":
        for layer in child.modules:
            layer.update_output = lambda x, original=layer.update_output: original(x)
        model = child
    else:
        run = partial(child.forward) if way == "partial" else lambda x: child.forward(x)
        model = Calling(lambda self, x: self.run(x), child=child, run=run)
    assert_array_equal(model.predict(X), expected)
    assert not child.modules[1].running_mean.numpy().any() and child.is_training()


def test_a_users_buffer_keeps_its_contents_in_a_replica():
    layer = Calling(lambda self, x: x * self.mask)
    layer.declare_buffer("mask", Tensor([1, 0, 2], **F64))
    assert_array_equal(layer.predict(X), X * [1, 0, 2])
    assert_array_equal(chain(layer, layer).forward(X), X * [1, 0, 4])


def test_what_a_layer_makes_in_a_first_prediction_stays():
    def lazily(self, x):
        if self.inner is None:
            self.inner = nn.Linear(x.size(1), 2, **F64)
            self.declare_parameter("weight", [2], nn.RandomUniform())
        return self.inner.forward(x) * self.weight

    model = chain(Calling(lazily, inner=None))
    assert_array_equal(model.predict(X), model.clear_state().forward(X))
    assert len(model.get_weights()) == 3


@pytest.mark.parametrize("kind", [np.asarray, bl.from_numpy])
def test_a_replica_shares_what_is_read_only_and_copies_the_rest(kind):
    def writes(self, x):
        assert np.shares_memory(self.constant, constant)
        self.scratch[0] = x.sum()
        return x * float(self.scratch[0])

    constant, scratch = np.zeros(9), np.zeros(9)
    constant.flags.writeable = False
    assert_allclose(Calling(writes, constant=kind(constant), scratch=kind(scratch)).predict(X), X * X.sum())
    assert scratch[0] == 0


def test_a_replica_shares_locks_and_random_streams():
    def noisy(self, x):
        with self.parts.lock:
            return x + self.parts.numpys.random() + x.clone().rand(generator=self.parts.ours)

    parts = SimpleNamespace(lock=threading.Lock(), numpys=np.random.default_rng(0), ours=bl.Generator(0))
    layer = Calling(noisy, parts=parts)
    layer.predict(X)
    assert parts.numpys.random() == np.random.default_rng(0).random(2)[1]
    assert Tensor(3).rand(generator=parts.ours).tolist() != Tensor(3).rand(generator=bl.Generator(0)).tolist()


def test_a_replica_keeps_views_of_weights_and_of_its_scratch():
    def through_views(self, x):
        self.left.copy(x @ self.parts.turned)
        return self.whole.clone()

    whole = Tensor(4, 3, **F64)
    layer = Calling(through_views, whole=whole, left=whole[:, :2])
    layer.declare_parameter("weight", [2, 3], nn.Ones())
    layer.parts = SimpleNamespace(turned=layer.weight.t())
    layer.weight.mul(2)
    assert_allclose(layer.predict(X), 2 * X.sum(1, keepdims=True) * [1, 1, 0])


class Cube(nn.Module):
    """y = x ** 3, with its slope kept by the given functions."""

    def __init__(self, store, keep, fetch):
        super().__init__(**F64)
        self.store, self.keep, self.fetch = store, keep, fetch

    def update_output(self, x):
        self.keep(self.store, 3 * x * x)
        return x**3

    def update_grad_input(self, x, grad_output):
        return grad_output * self.fetch(self.store)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Cube(argparse.Namespace(), lambda store, slope: setattr(store, "a", slope), attrgetter("a")),
        lambda: Cube([], list.append, itemgetter(-1)),
        lambda: Cube(collections.deque(), collections.deque.append, itemgetter(-1)),
    ],
    ids=["a helper from another file", "a list", "a deque"],
)
def test_a_calls_state_may_lie_anywhere(make):
    layer, x = make(), np.array([[2.0]])
    twice = chain(layer, layer)
    twice.forward(x)
    assert twice.backward(x, np.ones((1, 1))).item() == 2304
    layer.forward(x)
    layer.predict(10 * x)
    assert layer.backward(x, np.ones((1, 1))).item() == 12


def test_a_childs_update_output_may_be_called_twice():
    def backward(self, x, g):
        return self.child.update_grad_input(x, g) + 2 * self.child.update_grad_input(2 * x, g)

    layer = Calling(
        lambda self, x: self.child.update_output(x).clone() + self.child.update_output(2 * x),
        backward,
        child=nn.Tanh(**F64),
    )
    assert nn.check_gradients(layer, X) < 1e-6


@pytest.mark.parametrize(
    "change",
    [
        lambda self: self.count.add(1),
        lambda self: setattr(self, "count", self.count + 1),
        lambda self: self.count.set(self.count + 1),
        lambda self: self.declare_buffer("count", self.count + 1, persistent=True),
    ],
    ids=["in place", "assigned", "set", "declared again"],
)
@pytest.mark.parametrize("depth", [0, 1])
def test_a_persistent_buffer_keeps_what_a_replica_does_to_it(change, depth):
    counter = Calling(lambda self, x: [change(self), x][1])
    counter.declare_buffer("count", Tensor([0]), persistent=True)
    layer = Calling(lambda self, x: self.child.forward(x), child=counter) if depth else counter
    model = chain(layer, layer, layer)
    model.forward(X)
    assert counter.count.item() == 3
    model.predict(X)
    assert counter.count.item() == 6


@pytest.mark.parametrize("use", ["forward", "predict"])
def test_a_users_layer_cannot_write_to_its_input(use):
    x = X.copy()
    with pytest.raises(ValueError, match=r"F\.exp\(x\)"):
        getattr(Calling(lambda self, x: (1 + x.exp()).log()), use)(x)
    with pytest.raises(ValueError, match="read-only"):
        getattr(Calling(lambda self, x: Tensor(np.exp(x.numpy(), out=x.numpy()))), use)(x)
    layer = Calling(lambda self, x: x * 2, lambda self, x, g: g.mul(2))
    with pytest.raises(ValueError, match=r"x\.clone\(\)"):
        layer.backward(x, layer.forward(x))
    assert_array_equal(x, X)


def test_a_copy_holds_the_model_and_nothing_of_the_last_batch():
    users = Calling(_masked, _masked_back)
    users.declare_buffer("kept")
    users.declare_buffer("mask").resize(3).fill(2)
    layer = tower()
    model, criterion = chain(nn.Identity(**F64), layer, users, layer), nn.CrossEntropyCriterion()
    sizes, x = [len(pickle.dumps((model, criterion)))], np.tile(X, (500, 1))
    model.backward(x, criterion.backward(model.forward(x), np.ones(len(x))))
    stored = pickle.dumps((model, criterion))
    assert len(stored) < sizes[0] + 200
    for twin in pickle.loads(stored)[0], copy.deepcopy(model):
        assert_array_equal(twin.predict(X), model.predict(X))
        with pytest.raises(RuntimeError, match="needs a forward"):
            twin.backward(x, x)
    model.backward(x, x)


def _masked(self, x):
    return self.kept.resize_as(x).copy(x) * self.mask


def _masked_back(self, x, g):
    return g * self.mask


def test_a_shallow_copy_has_the_same_weights_and_settings_of_its_own():
    layer = nn.Linear(2, 2).set_name("first")
    twin = copy.copy(layer).set_name("second").freeze()
    assert twin.weight is layer.weight and (layer.name(), layer.scale_w, twin.scale_w) == ("first", 1, 0)


def test_a_model_hung_on_one_of_our_containers_is_no_part_of_it():
    model = tower()
    model.teacher = tower()
    assert len(model.get_weights()) == 4


def test_children_are_found_in_any_attribute():
    class Holder(nn.Sequential):
        def __init__(self):
            super().__init__()
            self.head, self.blocks = nn.Add(1), {"a": [(nn.Add(2),)]}
            self.add(nn.Add(3)).add(self.head)

    holder = Holder().evaluate()
    assert [len(bias) for bias in holder.get_weights()] == [3, 1, 2]
    assert not holder.blocks["a"][0][0].is_training()


def test_copies_with_automatic_names_each_have_an_entry():
    layer = nn.Linear(2, 2)
    model = (
        nn.ConcatTable().add(layer).add(copy.deepcopy(layer).reset()).add(pickle.loads(pickle.dumps(layer)))
    )
    table = model.parameters()
    assert list(table) == [layer.name(), f"{layer.name()}_2", f"{layer.name()}_3"]
    assert_array_equal(table[f"{layer.name()}_2"]["weight"], model.modules[1].weight)


@pytest.mark.parametrize("wrap", [np.asarray, bl.from_numpy])
@pytest.mark.parametrize(
    "make",
    [
        lambda: chain(nn.Reshape([3], True, **F64), nn.Square(**F64)),
        lambda: chain(nn.Transpose([(1, 2)], **F64), nn.Square(**F64), nn.Transpose([(1, 2)], **F64)),
        lambda: nn.Model(node := nn.Input(**F64), nn.Square(**F64)(node)),
        lambda: chain(same := nn.Identity(**F64), same, nn.Square(**F64)),
        lambda: Squared(**F64),
        lambda: chain(nn.Identity(**F64), Squared(**F64)),
    ],
)
def test_backward_uses_the_input_that_it_is_given(make, wrap):
    model, refilled = make(), X.copy()
    model.forward(wrap(refilled))
    refilled[:] = OTHER
    assert_allclose(model.backward(wrap(np.asfortranarray(X)), wrap(np.ones_like(X))), 2 * X)
    assert_array_equal(refilled, OTHER)


class Squared(nn.Module):
    def update_output(self, x):
        return x * x


def test_forward_in_two_threads_is_right_or_refused(eager_switching):
    model = chain(nn.Linear(3, 3, **F64), nn.Tanh(**F64))

    def work(seed):
        x = np.random.default_rng(seed).normal(size=(3000, 3))
        try:
            return np.array_equal(model.forward(x), model.predict(x, len(x)))
        except RuntimeError as error:
            return "predict" in str(error)

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(work, range(400)))


def test_backward_after_another_threads_forward_is_refused():
    model = chain(nn.Tanh(**F64))
    mine = model.forward(Tensor(X))
    with ThreadPoolExecutor(1) as other:
        other.submit(model.forward, Tensor(OTHER)).result()
        assert_allclose(mine, np.tanh(X))
        with pytest.raises(RuntimeError, match=r"another thread has run it.*predict"):
            model.backward(X, X)
        model.forward(X)
        assert_allclose(other.submit(chain(model).predict, X).result(), np.tanh(X))
    assert_allclose(model.backward(X, np.ones_like(X)), 1 - np.tanh(X) ** 2)


@pytest.fixture
def eager_switching():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


def test_threads_predict_on_models_that_share_layers(eager_switching):
    image = nn.Input(**F64)
    hidden = chain(tower(), Undeclared(), InPlainPython(), InTorchsStyle())(image)
    models = [nn.Model(image, hidden), nn.Model(image, nn.Linear(3, 2, **F64)(hidden))]
    loss = optim.Loss(nn.MSECriterion())

    def work(seed):
        model, x = models[seed % 2], np.random.default_rng(seed).normal(size=(3000 + seed, 3))
        y = model.predict(x, 1000)
        return y.tobytes(), model.evaluate((x, y + seed), 1000, loss)[0].result

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(work, range(24))) == list(map(work, range(24)))


def test_predicting_in_another_thread_changes_no_bit_of_a_run(eager_switching):
    def train(disturbed):
        bl.manual_seed(1)
        heads = nn.ConcatTable().add(nn.Linear(3, 3, **F64)).add(nn.Linear(3, 3, **F64))
        model, criterion = chain(tower(), heads, nn.GaussianSampler(**F64)), nn.MSECriterion()
        started, finished, counted = threading.Event(), threading.Event(), threading.Semaphore(0)

        def disturb():
            started.wait()
            while not finished.is_set():
                model.predict(OTHER), model.evaluate((OTHER, X), 2, optim.Loss(criterion))
                counted.release()

        def ends(state):
            started.set()
            assert not disturbed or counted.acquire(timeout=30)
            return state.steps == 40

        with ThreadPoolExecutor(1) as threads:
            work = threads.submit(disturb if disturbed else int)
            try:
                optim.Optimizer.create(model, (X, OTHER), criterion, ends, 2).set_progress(False).optimize()
            finally:
                finished.set()
            work.result()
        return model

    assert train(disturbed=True) == train(disturbed=False)


class Counting(nn.Identity):
    def __init__(self, sizes):
        super().__init__()
        self.note = sizes.append

    def update_output(self, x):
        self.note(len(x))
        return x


@pytest.mark.parametrize(("planes", "expected"), [(1, [128, 12]), (64, [47, 47, 46]), (2048, [4] * 35)])
def test_the_default_batch_suits_the_model(planes, expected):
    sizes = []
    model = chain(
        nn.SpatialConvolution(1, planes, 1, 1), nn.SpatialMaxPooling(32, 32, 32, 32), Counting(sizes)
    )
    assert model.predict(np.zeros((140, 1, 32, 32))).shape == (140, planes, 1, 1)
    assert sizes == expected


DEEP = """
import resource, numpy as np
from bigdl_lite import nn
node = first = nn.Input()
for _ in range(30):
    node = nn.CAddTable()([node, nn.Sequential().add(nn.Tanh()).add(nn.MulConstant(0.5))(node)])
model, x = nn.Model(first, node), np.ones((8, 1 << 19), "f")
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
model.predict(x, 8)
print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 / x.nbytes)
"""


@pytest.mark.unix
def test_predict_keeps_only_the_activations_that_are_yet_to_be_read():
    assert float(subprocess.check_output([sys.executable, "-c", DEEP])) < 6  # of 90


@pytest.mark.parametrize("kind", [nn.Sequential, nn.ConcatTable, nn.ParallelTable])
def test_a_container_takes_its_modules_at_once(kind):
    first, second = nn.Linear(3, 2, **F64), nn.Tanh(**F64)
    assert kind([first, second]) == kind().add(first).add(second)
    assert kind(first).modules == [first] and kind(first).dtype == np.float64


def test_weights_tied_through_numpy_views_stay_tied_in_a_copy():
    weights, model = np.ones((3, 3)), chain(nn.Linear(3, 3, **F64), nn.Linear(3, 2, **F64))
    model.modules[0].weight.set(bl.from_numpy(weights))
    model.modules[1].weight.set(bl.from_numpy(weights[:2]))
    whole, part = copy.deepcopy(model).modules
    whole.weight.fill(5)
    assert_array_equal(part.weight, np.full((2, 3), 5))
    assert_array_equal(weights, 1)
