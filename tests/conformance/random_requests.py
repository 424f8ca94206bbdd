"""Requests with random sizes, arguments and values, large enough to fill vectors and leave tails."""

import numpy as np

from bigdl_lite.conformance._cases import decode, encode
from bigdl_lite.conformance._reference_port import ReferencePort


def spec(op, **args):
    return {"op": op, "args": args}


class Requests:
    """Each method in FAMILIES yields a request for each op of its family."""

    def __init__(self, seed, dtype):
        self.random, self.seed, self.dtype = np.random.default_rng(seed), seed, dtype

    def size(self, low, high):
        return int(self.random.integers(low, high + 1))

    def number(self, low=-2, high=2):
        return float(np.float32(self.random.uniform(low, high)))

    def flag(self):
        return bool(self.size(0, 1))

    def signed(self, *shape):
        return self.random.uniform(-2, 2, shape)

    def positive(self, *shape):
        return self.random.uniform(0.25, 2, shape)

    def maybe_batch(self, *shape):
        return (self.size(1, 5), *shape) if self.flag() else shape

    def request(self, kind, op, /, **fields):
        common = {"id": f"{op}/{self.seed}", "kind": kind, "op": op, "dtype": self.dtype, "seed": self.seed}
        return common | encode(fields, self.dtype)

    def like(self, value):
        return (
            [self.like(item) for item in value] if isinstance(value, list) else self.signed(*value.shape) / 2
        )

    def layer(self, module, make_input):
        """Two forward and backward calls on new values, then one in evaluation mode."""

        def ask(**fields):
            request = self.request("layer", module["op"], module=module, **fields)
            return decode(ReferencePort().answer(request), self.dtype)

        weights = self.like(ask()["weights"])
        output = ask(weights=weights, steps=[{"input": make_input()}])["steps"][0]["output"]
        steps = [{"input": make_input(), "grad_output": self.like(output)} for _ in range(2)]
        steps.append({"input": make_input(), "training": False})
        return self.request("layer", module["op"], module=module, weights=weights, steps=steps)

    def on_shape(self, module, *shape):
        return self.layer(module, lambda: self.signed(*shape))

    def tensor_methods(self):
        m, n, k = self.size(1, 20), self.size(1, 70), self.size(1, 40)
        x, y, s = self.signed(m, n), self.positive(m, n), self.number()
        for op, *operands in [
            *((op, y) for op in ("copy", "add", "sub", "div", "cmul", "cdiv")),
            *((op, s) for op in ("fill", "add", "sub", "mul", "div", "pow")),
            *(
                (op,)
                for op in ("zero", "exp", "log", "sqrt", "tanh", "sum", "mean", "max", "min", "rand", "randn")
            ),
            ("add", s, self.signed(n)),
            ("addcmul", s, x, y),
            ("addcdiv", s, x, y),
            ("addr", s, self.signed(m), self.number(), self.signed(n)),
            ("addmm", s, self.number(), self.signed(m, k), self.signed(k, n)),
            ("dot", x),
            ("sum", self.size(0, 1)),
            ("bernoulli", 0.4),
        ]:
            yield self.request("tensor", op, self=self.positive(m, n), operands=operands)
        yield self.request("tensor", "addmv", self=self.signed(m), operands=[s, s, x, self.signed(n)])

    def elementwise(self):
        shape = self.maybe_batch(self.size(1, 70))
        for module in [
            *map(spec, ["ReLU", "Tanh", "Sigmoid", "Exp", "Square", "SoftMax", "LogSoftMax"]),
            spec("LeakyReLU", negval=self.number()),
            spec("AddConstant", constant_scalar=self.number()),
            spec("MulConstant", scalar=self.number()),
            spec("Dropout", init_p=self.number(0.1, 0.9), scale=self.flag()),
            spec("Add", input_size=shape[-1]),
        ]:
            yield self.on_shape(module, *shape)
        yield self.on_shape(
            spec("SoftMax"), *self.maybe_batch(self.size(1, 6), self.size(1, 5), self.size(1, 9))
        )
        power = spec("Power", power=self.number(-3, 3), scale=self.number(0.5, 2), shift=self.number(0.1, 1))
        for module in power, spec("Log"), spec("Sqrt"):
            yield self.layer(module, lambda: self.positive(*shape))
        for op in "CAddTable", "CSubTable", "CMulTable", "CDivTable", "GaussianSampler":
            yield self.layer(spec(op), lambda: [self.signed(*shape), self.positive(*shape)])

    def affine(self):
        n, planes = self.size(1, 40), self.size(1, 20)
        linear = spec("Linear", input_size=n, output_size=self.size(1, 40), with_bias=self.flag())
        yield self.on_shape(linear, *self.maybe_batch(n))
        image = self.size(2, 3), planes, self.size(2, 4), self.size(2, 9)
        for op in "CAdd", "CMul", "Scale":
            yield self.on_shape(spec(op, size=[size if self.flag() else 1 for size in image]), *image)
        args = {"n_output": planes, "momentum": self.number(0, 1), "affine": self.flag()}
        yield self.on_shape(spec("BatchNormalization", **args), self.size(8, 40), planes)
        yield self.on_shape(spec("SpatialBatchNormalization", **args), *image)

    def windows(self):
        kw, kh, dw, dh, groups = (
            self.size(1, 5),
            self.size(1, 4),
            self.size(1, 3),
            self.size(1, 3),
            self.size(1, 2),
        )
        planes = {"n_input_plane": groups * self.size(1, 3), "n_output_plane": groups * self.size(1, 9)}
        image = self.maybe_batch(planes["n_input_plane"], self.size(kh, 8), self.size(kw, 20))
        pad = {"pad_w": self.size(0, kw // 2), "pad_h": self.size(0, kh // 2)}
        pad_or_same = pad if self.size(0, 3) else {"pad_w": -1, "pad_h": -1}
        window = {"kw": kw, "kh": kh, "dw": dw, "dh": dh}
        conv = {"kernel_w": kw, "kernel_h": kh, "stride_w": dw, "stride_h": dh, "with_bias": self.flag()}
        yield self.on_shape(
            spec("SpatialConvolution", **planes, **conv, **pad_or_same, n_group=groups), *image
        )
        full = {"adj_w": self.size(0, dw - 1), "adj_h": self.size(0, dh - 1), "no_bias": self.flag()}
        small = (*image[:-2], self.size(2, 3), self.size(2, 7))
        yield self.on_shape(
            spec("SpatialFullConvolution", **planes, **window, **pad, **full, n_group=groups), *small
        )
        yield self.on_shape(spec("SpatialMaxPooling", **window, **pad_or_same, to_ceil=self.flag()), *image)
        average = {"ceil_mode": self.flag(), "count_include_pad": self.flag(), "divide": self.flag()}
        yield self.on_shape(spec("SpatialAveragePooling", **window, **pad_or_same, **average), *image)
        sequence = self.maybe_batch(self.size(kw, 12), self.size(1, 20))
        frames = {"input_frame_size": sequence[-1], "output_frame_size": self.size(1, 20)}
        yield self.on_shape(spec("TemporalConvolution", **frames, kernel_w=kw, stride_w=dw), *sequence)
        yield self.on_shape(spec("TemporalMaxPooling", k_w=kw, d_w=dw), *sequence)

    def criteria(self):
        shape, average = (self.size(1, 20), self.size(2, 40)), {"size_average": self.flag()}
        x, y, p = self.signed(*shape), self.signed(*shape), self.random.uniform(0.05, 0.95, shape)
        labels = self.random.integers(1, shape[1] + 1, shape[0]).astype(float)
        weights = {"weights": self.positive(shape[1])} if self.flag() else {}
        for criterion, given, target in [
            (spec("MSECriterion"), x, y),
            (spec("AbsCriterion", **average), x, y),
            (spec("BCECriterion", **weights, **average), p, self.random.random(shape)),
            (spec("ClassNLLCriterion", **weights, **average, logProbAsInput=self.flag()), p, labels),
            (spec("CrossEntropyCriterion", **weights, **average), x, labels),
            (spec("KLDCriterion", **average), [x, y], x),
            (spec("GaussianCriterion"), [x, y], p),
        ]:
            yield self.request("criterion", criterion["op"], criterion=criterion, input=given, target=target)

    def update_rules(self):
        n, rates = (
            self.size(1, 70),
            {"learningrate": self.number(0, 0.5), "learningrate_decay": self.number(0, 1)},
        )
        decay, momentum = self.number(0, 0.2), self.number(0.1, 0.9)
        for rule in [
            spec("SGD", **rates, weightdecay=decay, momentum=momentum),
            spec("SGD", **rates, momentum=momentum, dampening=0.0, nesterov=True),
            spec("Adam", **rates, beta1=momentum, beta2=self.number(0.5, 0.999)),
            spec("Adagrad", **rates, weightdecay=decay),
        ]:
            gradients = [self.signed(n) for _ in range(5)]
            yield self.request("update", rule["op"], update=rule, weights=self.signed(n), gradients=gradients)


FAMILIES = ["tensor_methods", "elementwise", "affine", "windows", "criteria", "update_rules"]
