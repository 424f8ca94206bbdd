"""The real BigDL as a port: conformance requests on stdin, its answers on stdout.

    BIGDL_RUN VERSION python tools/bigdl/bigdl_port.py

Runs on BigDL's Python 3.7. Layers are constructed through BigDL's Python API, so that the names and defaults
are its own. Numbers go straight to the JVM objects, because that API rounds every array to float32.
A layer request may also name a file to `save` the layer to, or one to `load` it from.
"""

from __future__ import annotations

import importlib
import importlib.machinery
import itertools
import json
import math
import os
import struct
import sys
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

IS_BIGDL_2 = (
    importlib.machinery.PathFinder.find_spec("dllib", [f"{path}/bigdl" for path in sys.path]) is not None
)
PACKAGE = "bigdl.dllib." if IS_BIGDL_2 else "bigdl."
API = "nn.layer", "nn.criterion", "nn.initialization_method", "optim.optimizer"
SCALA_TYPES = {"float32": "Float", "float64": "Double", "int32": "Int", "int64": "Long"}
STRUCT_CODES = {"Float": "f", "Double": "d", "Int": "i", "Long": "q"}
# How many leading operands of a Tensor method are a dimension or an index, which BigDL counts from 1.
COUNTED_FROM_ONE = {"sum": 1, "transpose": 2, "narrow": 2, "select": 2, "squeeze": 1}
UNTYPED_NUMBERS = ("rand", "randn", "bernoulli", *COUNTED_FROM_ONE)
TAKES_A_SHAPE = "view", "expand", "resize"


def spell(number: float) -> Any:
    return number if math.isfinite(number) else json.dumps(number)


def unspell(value: Any) -> Any:
    return float(value) if value in ("NaN", "Infinity", "-Infinity") else value


class Jvm:
    """Carries tensors and Tables of one type to and from the JVM."""

    def __init__(self, gateway: Any, dtype: str) -> None:
        self.gateway, self.dtype, self.java = gateway, dtype, gateway.jvm
        self.bigdl = self.java.com.intel.analytics.bigdl
        self.bigdl = self.bigdl.dllib if IS_BIGDL_2 else self.bigdl
        self.tag = getattr(self.singleton(self.java.scala.reflect, "ClassTag"), SCALA_TYPES[dtype])()
        numeric = "TensorNumericMath$TensorNumeric$Numeric" + SCALA_TYPES[dtype]
        scala = self.java.scala
        self.predef = self.singleton(scala, "Predef")
        self.iterators = self.singleton(scala.collection, "Iterator")
        self.tables = self.singleton(self.bigdl.utils, "T")
        self.nil = self.singleton(scala.collection.immutable, "Nil")
        self.buffers, self.arrays = self.java.java.nio.ByteBuffer, self.java.java.util.Arrays
        self.numeric = self.singleton(self.bigdl.tensor, numeric)

    @staticmethod
    def singleton(package: Any, name: str) -> Any:
        return getattr(getattr(package, name + "$"), "MODULE$")

    def array(self, scala_type: str, values: list[Any]) -> Any:
        array = self.gateway.new_array(getattr(self.java, scala_type.lower()), len(values))
        numbers = map(float, values) if scala_type in ("Float", "Double") else values
        packed = struct.pack(f">{len(values)}{STRUCT_CODES[scala_type]}", *numbers)  # one trip, not one each
        getattr(self.buffers.wrap(packed), f"as{scala_type}Buffer")().get(array)
        return array

    def call_with_tensor(self, tensor: Any, name: str, operand: Any) -> Any:
        """Call `name(Tensor)`, where py4j would choose the overload that takes a boxed number."""
        types, arguments = (self.gateway.new_array(t, 1) for t in (self.java.Class, self.java.Object))
        types[0], arguments[0] = self.bigdl.tensor.Tensor._java_lang_class, operand
        return tensor.getClass().getMethod(name, types).invoke(tensor, arguments)

    def pair(self, number: float, other: Any, scala_type: str = "") -> Any:
        """A Scala tuple. py4j would box any number as a Double, so it comes out of an array."""
        numbers = self.array(scala_type or SCALA_TYPES[self.dtype], [number])
        boxed = self.predef.genericWrapArray(numbers).iterator()
        return boxed.zip(self.iterators.single(other)).next()

    def table(self, **entries: Any) -> Any:
        """A Table by name, of Ints and Floats."""
        table = self.tables.apply()
        for key, value in entries.items():
            if isinstance(value, int):
                table.update(key, value)
            else:
                table.add(self.tables.apply(self.pair(value, key, "Float").swap(), self.nil))
        return table

    def send(self, value: Any) -> Any:
        if isinstance(value, list):
            table = self.singleton(self.bigdl.utils, "T").apply()
            for item in value:
                table.insert(self.send(item))
            return table
        if value.get("dtype", self.dtype) != self.dtype:
            return Jvm(self.gateway, value["dtype"]).send(value)
        data = self.array(SCALA_TYPES[self.dtype], value["data"])
        shape = self.array("Int", value["shape"] or [1])
        return self.singleton(self.bigdl.tensor, "Tensor").apply(data, shape, self.tag, self.numeric)

    def send_sparse(self, value: Any) -> Any:
        if not isinstance(value, list):
            return self.singleton(self.bigdl.tensor, "Tensor").sparse(
                self.send(value), self.tag, self.numeric
            )
        table = self.send([])
        for item in value:
            table.insert(self.send_sparse(item))
        return table

    def fetch(self, value: Any) -> Any:
        if isinstance(value, (int, float)):
            return {"shape": [], "data": [spell(value)]}
        if value.isTable():
            return [self.fetch(value.apply(i + 1)) for i in range(value.length())]
        if value.isScalar():
            return self.fetch(value.value())
        if value.isEmpty():
            return {"shape": [0], "data": []}
        data = self.arrays.toString(value.clone().storage().array())
        return {"shape": list(value.size()), "data": [spell(number) for number in json.loads(data)]}


jvm_for = lru_cache(maxsize=None)(Jvm)  # py4j is slow to find a class


class ScalaFunction:
    """A Python function that the JVM calls back."""

    class Java:
        implements = ("scala.Function1",)

    def __init__(self, gateway: Any, function: Callable[[], Any]) -> None:
        importlib.import_module("pyspark.java_gateway").ensure_callback_server_started(gateway)
        self.function = function

    def apply(self, _: Any) -> Any:
        self.result = self.function()  # kept, or py4j may free it before the JVM has read it
        return self.result


class BigDL:
    """One request's run."""

    def __init__(self, gateway: Any, request: dict[str, Any]) -> None:
        self.jvm, self.request = jvm_for(gateway, request["dtype"]), request
        self.leaves: list[Any] = []
        self.seed()

    def seed(self) -> None:
        self.jvm.bigdl.utils.RandomGenerator.RNG().setSeed(self.request.get("seed", 0))

    def construct(self, op: str, args: dict[str, Any]) -> Any:
        bigdl_type = "double" if self.jvm.dtype == "float64" else "float"
        modules = [importlib.import_module(PACKAGE + name) for name in API]
        if op == "TruncatedNormal":  # Scala only
            types = self.jvm.tag, self.jvm.tag, self.jvm.numeric, self.jvm.numeric
            made = self.jvm.bigdl.nn.ops.TruncatedNormal(
                args.get("mean", 0.0), args.get("stddev", 1.0), 0, *types
            )
            return modules[0].Layer(made, bigdl_type)
        if args.get("mask_zero"):  # likewise
            positional = [args["n_index"], args["n_output"], args["padding_value"], sys.float_info.max, 2.0]
            made = self.jvm.bigdl.nn.LookupTable(
                *positional, False, None, True, self.jvm.tag, self.jvm.numeric
            )
            return modules[0].Layer(made, bigdl_type)
        if op == "Sum":  # the Python class hands each of these to Scala as the other
            args = dict(args, size_average=args.get("squeeze", True), squeeze=args.get("size_average", False))
        return next(getattr(m, op) for m in modules if hasattr(m, op))(bigdl_type=bigdl_type, **args)

    def argument(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.argument(item) for item in value]
        if not isinstance(value, dict):
            return value
        if "op" in value:
            return self.build(value)
        return importlib.import_module("numpy").reshape(value["data"], value["shape"]).astype(float)

    def build(self, spec: dict[str, Any]) -> Any:
        if "nodes" in spec:
            nodes: list[Any] = []
            for node in spec["nodes"]:
                made = self.build(node)
                nodes.append(made if node["op"] == "Input" else made([nodes[i] for i in node["from"]]))
            ends = [nodes[i] for i in spec["inputs"]], [nodes[i] for i in spec["outputs"]]
            return self.construct("Model", {"inputs": ends[0], "outputs": ends[1]})
        if "triggers" in spec:
            combine = getattr(importlib.import_module(PACKAGE + "optim.optimizer"), spec["op"])
            return combine(*map(self.build, spec["triggers"]))
        known = len(self.leaves)
        made = self.construct(spec["op"], {k: self.argument(v) for k, v in spec.get("args", {}).items()})
        if "cell" in spec:
            made.add(self.build(spec["cell"]))
        del self.leaves[known:]
        if "hidden_state" in spec:
            made.value.setHiddenState(self.jvm.send(spec["hidden_state"]))
        if hasattr(made, "set_weights") and "layers" not in spec:
            self.leaves.append(made.value)
        for layer in spec.get("layers", []):
            made.add(self.build(layer))
        for criterion in spec.get("criteria", []):
            made.add(self.build(criterion), criterion["weight"])
        for part in spec.get("schedules", []):
            made.add(self.build(part), part["max_iteration"])
        if "init" in spec:
            made.set_init_method(*[method and self.build(method) for method in spec["init"]])
        if "scale_w" in spec:
            made.value.setScaleW(spec["scale_w"])
        if "scale_b" in spec:
            made.value.setScaleB(spec["scale_b"])
        if spec.get("frozen"):
            made.freeze()
        return made

    def tensors(self, gradients: bool = False) -> list[Any]:
        pairs = filter(None, (layer.parameters() for layer in self.leaves))
        return [tensor for pair in pairs for tensor in (pair._2() if gradients else pair._1())]

    def fetch_all(self, gradients: bool = False) -> list[Any]:
        return [self.jvm.fetch(tensor) for tensor in self.tensors(gradients)]

    def step(self, rule: Any, weights: Any, gradient: Any) -> None:
        # `optimize` wants a Scala function from the weights to (loss, gradient), and a Map is one.
        constant = getattr(self.jvm.java.scala.collection.immutable, "Map$Map1")
        rule.optimize(constant(weights, self.jvm.pair(0, gradient)), weights)

    def run_tensor(self) -> dict[str, Any]:
        op = self.request["op"]
        operands = [self.jvm.send(x) if isinstance(x, dict) else unspell(x) for x in self.request["operands"]]
        for i in range(min(COUNTED_FROM_ONE.get(op, 0), len(operands))):
            operands[i] += 1
        if op in TAKES_A_SHAPE:
            operands = [self.jvm.array("Int", operands)] + ([None] if op == "resize" else [])
        elif op not in UNTYPED_NUMBERS and any(isinstance(x, (int, float)) for x in operands):
            # py4j cannot box a Float or a small Long, so take the method that Scala specialised.
            op += {"float32": "$mcF$sp", "int64": "$mcJ$sp"}.get(self.jvm.dtype, "")
        tensor = self.jvm.send(self.request["self"])
        if op in ("add", "sub", "div") and len(operands) == 1 and hasattr(operands[0], "getClass"):
            return {"value": self.jvm.fetch(self.jvm.call_with_tensor(tensor, op, operands[0]))}
        return {"value": self.jvm.fetch(getattr(tensor, op)(*operands))}

    def run_initializer(self) -> dict[str, Any]:
        shape = self.request["shape"]
        tensor = self.jvm.send(
            {"shape": shape, "data": [0] * int(importlib.import_module("numpy").prod(shape))}
        )
        name = self.request["format"].replace("DEFAULT", "Default")
        variable_format = self.jvm.singleton(self.jvm.bigdl.nn, "VariableFormat$" + name)
        self.build(self.request["initializer"]).value.init(tensor, variable_format, self.jvm.numeric)
        return {"value": self.jvm.fetch(tensor)}

    def run_layer(self) -> dict[str, Any]:
        if "load" in self.request:
            loader = self.jvm.singleton(self.jvm.bigdl.nn, "Module")
            module = loader.loadModule(self.request["load"], None, self.jvm.tag, self.jvm.numeric)
            self.leaves = [module]
        else:
            module = self.build(self.request["module"]).value
        if "steps" not in self.request:
            return {"weights": self.fetch_all()}
        for i, tensor in enumerate(
            self.tensors() if self.request["weights"] and "load" not in self.request else []
        ):
            tensor.copy(self.jvm.send(self.request["weights"][i]))
        if "save" in self.request:
            module.saveModule(self.request["save"], None, True)
        self.seed()
        steps = []
        for step in self.request["steps"]:
            module.training() if step.get("training", True) else module.evaluate()
            x = (self.jvm.send_sparse if step.get("sparse") else self.jvm.send)(step["input"])
            steps.append({"output": self.jvm.fetch(module.forward(x))})
            if step.get("get_hidden_state"):
                steps[-1]["hidden_state"] = self.jvm.fetch(module.getHiddenState())
            if "grad_output" in step:
                gradient = module.backward(x, self.jvm.send(step["grad_output"]))
                steps[-1].update({} if step.get("sparse") else {"grad_input": self.jvm.fetch(gradient)})
        pairs = zip(self.fetch_all(gradients=True), self.tensors())  # noqa: B905 (Python 3.7)
        return {
            "steps": steps,
            "grad_weights": [dict(grad, shape=list(weight.size())) for grad, weight in pairs],
        }

    def run_criterion(self) -> dict[str, Any]:
        criterion = self.build(self.request["criterion"]).value
        x, target = self.jvm.send(self.request["input"]), self.jvm.send(self.request["target"])
        loss = self.jvm.fetch(criterion.forward(x, target))
        return {"loss": loss, "grad_input": self.jvm.fetch(criterion.backward(x, target))}

    def run_update(self) -> dict[str, Any]:
        rule, weights = self.build(self.request["update"]).value, self.jvm.send(self.request["weights"])
        history, epoch = [], 1
        rule.state().add(self.jvm.table(epoch=epoch))
        for gradient, end in itertools.zip_longest(
            self.request["gradients"], self.request.get("epoch_ends", ())
        ):
            self.step(rule, weights, self.jvm.send(gradient))
            history.append(self.jvm.fetch(weights))
            if end:
                epoch += 1
                rule.state().add(
                    self.jvm.table(epoch=epoch, Loss=float(end["loss"]), score=float(end["score"]))
                )
        return {"weights": history}

    def run_network(self) -> dict[str, Any]:
        module, criterion, rule = (
            self.build(self.request[k]).value for k in ("module", "criterion", "update")
        )
        result: dict[str, Any] = {"initial_weights": self.fetch_all()}
        flat, losses = module.getParameters(), []

        def evaluate(batch: dict[str, Any]) -> Any:
            x, target = self.jvm.send(batch["input"]), self.jvm.send(batch["target"])
            module.zeroGradParameters()
            loss = criterion.forward(module.forward(x), target)
            losses.append(spell(loss))
            module.backward(x, criterion.backward(module.output(), target))
            return self.jvm.pair(loss, flat._2())

        for batch in self.request["batches"]:
            if self.request.get("reevaluates"):
                rule.optimize(ScalaFunction(self.jvm.gateway, partial(evaluate, batch)), flat._1())
            else:
                evaluate(batch)
                self.step(rule, flat._1(), flat._2())
        output = module.evaluate().forward(self.jvm.send(self.request["batches"][0]["input"]))
        result.update(losses={"shape": [len(losses)], "data": losses}, weights=self.fetch_all())
        return dict(result, output=self.jvm.fetch(output))

    def run_validation(self) -> dict[str, Any]:
        method, size = self.build(self.request["method"]).value, self.request["batch_size"]
        data = [self.jvm.send(self.request[name]) for name in ("output", "target")]
        count, total = self.request["output"]["shape"][0], None
        for start in range(0, count, size):
            result = method.apply(
                *[each.narrow(1, start + 1, min(size, count - start)).clone() for each in data]
            )
            total = result if total is None else getattr(total, "$plus")(result)
        assert total is not None
        return {"value": self.jvm.fetch(total.result()._1())}

    def run_trigger(self) -> dict[str, Any]:
        trigger, fired = self.build(self.request["trigger"]).value, []
        for state in self.request["states"]:
            counts = {"neval": state["steps"] + 1, "epoch": state["epochs"] + 1}
            figures = {"Loss": float(state["loss"]), "score": float(state["score"])}
            fired.append(int(trigger.apply(self.jvm.table(**counts, **figures))))
        return {"value": {"shape": [len(fired)], "data": fired}}


def describe(error: Exception) -> str:
    """The innermost Java exception, in a line."""
    cause = getattr(error, "java_exception", None)
    while cause is not None and cause.getCause() is not None:
        cause = cause.getCause()
    return " ".join((repr(error) if cause is None else cause.toString()).split())[:200]


def main() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # BigDL and Spark log to stdout
    common = importlib.import_module(PACKAGE + ("utils.common" if IS_BIGDL_2 else "util.common"))
    common.init_engine()
    is_early = not hasattr(common, "_get_gateway")
    gateway = common.get_spark_context()._gateway if is_early else common._get_gateway()
    for line in sys.stdin:
        request = json.loads(line)
        common.JavaCreator._instance = None  # it keeps the first type that it is asked for
        common.JavaCreator.instance(
            "double" if request["dtype"] == "float64" else "float", *[gateway][is_early:]
        )
        try:
            reply = {"result": getattr(BigDL(gateway, request), "run_" + request["kind"])()}
        except Exception as error:
            reply = {"error": describe(error)}
            gateway.jvm.System.nanoTime()  # if native code has killed the JVM, this ends us too
        print(json.dumps(dict(reply, id=request["id"])), file=replies, flush=True)


if __name__ == "__main__":
    main()
