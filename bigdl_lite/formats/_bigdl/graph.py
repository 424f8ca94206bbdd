"""A graph's entry."""

from typing import Any

from bigdl_lite import nn
from bigdl_lite.nn.containers.graph import EdgeEntry, stop_gradient_at, wiring_of

from .description import Edge, Layer, Wiring
from .entry import Entry, Reader, Writer
from .schema import OURS

_ONLY_PICKS = OURS + "picks"


class Graph(Entry):
    serves = (nn.Model,)

    def build(self, layer: Layer, reader: Reader) -> Any:
        if (wiring := layer.wiring) is None:
            raise ValueError("it doesn't list its inputs and outputs")
        nodes: list[Any] = []

        def source_of(edge: Edge) -> Any:
            if edge.entry is None:
                return nodes[edge.source]
            return EdgeEntry(edge.entry, dtype=layer.dtype).training(layer.training)(nodes[edge.source])

        for child, edges in zip(layer.children, wiring.edges, strict=True):
            module, sources = reader.module(child), list(map(source_of, edges))
            if _ONLY_PICKS in child.attributes and len(sources) == 1 and edges[0].entry:
                reader.adopt(sources[0].module, child)
                nodes += sources
            else:
                nodes.append(nn.Input() if child.kind == "Input" and not edges else module(sources))
                nodes[-1].module = module
        inputs, outputs = ([nodes[i] for i in ends] for ends in (wiring.inputs, wiring.outputs))
        graph = nn.Model(inputs, outputs, dtype=layer.dtype)
        stopped = {nodes[i] for i in wiring.stopped}
        stop_gradient_at(graph, (place for place, node in enumerate(graph.nodes) if node in stopped))
        return graph

    def describe(self, module: Any, layer: Layer, writer: Writer) -> None:
        super().describe(module, layer, writer)
        sources, inputs, outputs, stopped = wiring_of(module)
        layer.wiring = Wiring([], inputs, outputs, sorted(stopped))
        for node, child, feeding in zip(module.nodes, layer.children, sources, strict=True):
            entry = node.module.index if isinstance(node.module, EdgeEntry) else None
            layer.wiring.edges.append([Edge(source, entry) for source in feeding])
            if entry:
                child.attributes[_ONLY_PICKS] = True
            if isinstance(node, nn.Input):
                child.kind = "Input"
