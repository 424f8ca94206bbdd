"""The text of `bigdl-lite info`."""

from collections.abc import Iterator

from .build import build, lacking_layers
from .catalog import unsupported_feature
from .check import checked_storages
from .classes import as_argument, classes_by_kind, missing_classes
from .description import Description, FilePath, Layer, StoredTensor, printable
from .parse import describe


def report(path: FilePath, weights: FilePath | None) -> Iterator[str]:
    """The lines that describe a model file."""
    description = describe(path)
    root, lacking = description.root, lacking_layers(description.root)
    custom = missing_classes(root, classes_by_kind())
    if lacking or custom:
        place = _place_of_weights(description) + (", not checked" if weights else "")
    elif weights is None and description.storages is None:
        build(root, path)
        place = _place_of_weights(description) + ", not given"
    else:
        with checked_storages(description, build(root, path).slots, path, weights):
            place = _place_of_weights(description) + (", which matches" if weights else "")

    rows = [("Layer", "Parameters", ""), *_rows(root, "", "")]
    width = max(len(label) for label, _, _ in rows)
    yield from (f"{label:{width}}  {count:>13}  {note}".rstrip() for label, count, note in rows)
    yield ""
    yield f"Written by:  BigDL {printable(description.version)}"
    yield f"Parameters:  {_parameter_count(root):,} ({root.dtype}), {place}"
    yield f"Mode:        {'training' if root.training else 'evaluation'}"
    listed = [name + (f" x{count}" if count > 1 else "") for name, count in sorted(lacking.items())]
    yield f"Lacking:     {', '.join(listed) or 'nothing'}"
    if custom:
        yield f"Needs:       bigdl_lite.load(path, {as_argument(custom)})"


def _place_of_weights(description: Description) -> str:
    return "in a separate weight file" if description.storages is None else "in this file"


def _parameter_count(layer: Layer) -> int:
    """Containers list their layers' parameters again, and layers may be shared: each counts once."""
    return sum(view.size for view in set(_parameters(layer)))


def _parameters(layer: Layer) -> Iterator[StoredTensor]:
    for inner in layer.walk():
        yield from inner.parameters
        if isinstance(graph := inner.attributes.get("cell"), Layer):
            yield from _parameters(graph)


def _rows(layer: Layer, indent: str, wiring_note: str) -> Iterator[tuple[str, str, str]]:
    count, lack = _parameter_count(layer), unsupported_feature(layer)
    notes = [wiring_note, f"LACKING: {lack}" if lack else "", "custom" if layer.is_custom else ""]
    yield f"{indent}{layer}", f"{count:,}" if count else "", "  ".join(filter(None, notes))
    inner = " " * (len(indent) - len(indent.lstrip()) + 2)
    for index, child in enumerate(layer.children):
        yield from _rows(child, f"{inner}({index}) ", _wiring_note(layer, index))


def _wiring_note(graph: Layer, node: int) -> str:
    if not graph.wiring:
        return ""
    sources = [f"({source})" + (f"[{index}]" if index else "") for source, index in graph.wiring.edges[node]]
    origin = f"from {', '.join(sources)}" if sources else "input" if node in graph.wiring.inputs else "source"
    return origin + (", output" if node in graph.wiring.outputs else "")
