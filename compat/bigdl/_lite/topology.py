"""A graph's wiring, as TensorBoard draws it."""

import importlib
from collections import Counter

from bigdl_lite import nn
from bigdl_lite.nn.containers.graph import wiring_of


def write_topology(model: nn.Model, folder: str) -> None:
    graphs, events, writers = (
        importlib.import_module(f"tensorboard.{name}")
        for name in ("compat.proto.graph_pb2", "compat.proto.event_pb2", "summary.writer.event_file_writer")
    )
    names = [module.name() for module in model.modules]
    uses = Counter(names)  # a layer at two places is two nodes
    names = [name if uses[name] == 1 else f"{name}_{place}" for place, name in enumerate(names)]
    graph = graphs.GraphDef()
    for name, module, sources in zip(names, model.modules, wiring_of(model)[0], strict=True):
        graph.node.add(name=name, op=type(module).__name__, input=[names[place] for place in sources])
    writer = writers.EventFileWriter(folder)
    try:
        writer.add_event(events.Event(graph_def=graph.SerializeToString()))
    finally:
        writer.close()
