"""The fast stream, and TruncatedNormal's own."""

from collections.abc import Iterator

from .plan import EXACT, Json, Plan, Tolerance, spec

NORMAL = Tolerance(16, 32)  # a logarithm, a root and a cosine, times up to 6
SIZES = 1, 33, 16, 70  # less than a group, just over one, exactly one or half of one, and several


def drawing(op: str, name: str, seed: int, draws: list[Json], tolerance: Tolerance, **fields: Json) -> Plan:
    request = {"kind": "fast_stream", "op": op, "seed": seed, **fields, "draws": draws}
    return Plan(f"fast-{name}", request, tolerance, defined="BigDL lacks the fast stream")


def by(method: str, *operands: float, sizes: tuple[int, ...] = SIZES) -> list[Json]:
    return [{"size": size, "method": method, "operands": list(operands)} for size in sizes]


def plans() -> Iterator[Plan]:
    yield drawing("rand", "stream", 1, by("rand"), EXACT)
    yield drawing("rand", "wide-seed", 2**52 + 2**40 + 2**32 - 3, by("rand", sizes=(40,)), EXACT)
    yield drawing("rand", "bounds", 0, by("rand", -1.5, 2.5, sizes=(40,)), Tolerance(2, 2))
    yield drawing("randn", "stream", 1, by("randn"), NORMAL)
    yield drawing("randn", "mean-stdv", 2, by("randn", 3.0, 0.5, sizes=(40,)), NORMAL)
    yield drawing("bernoulli", "stream", 1, by("bernoulli", 0.3), EXACT)
    few, forwards = by("rand", sizes=(3,)), [{"size": 5}, {"size": 40}]
    mixed = [*few, *by("randn", sizes=(3,)), *by("bernoulli", 0.5, sizes=(35,)), *few]
    yield drawing("randn", "mixed", 3, mixed, NORMAL)
    layers: list[tuple[str, Json, list[Json]]] = [
        ("stream", {}, [{"size": 700}, *few, {"size": 5}]),
        ("own-seed", {"mean": 1.0, "stddev": 0.5, "seed": 5}, [*forwards, *few, *forwards]),
        ("own-seed-untruncated", {"seed": 5, "truncate": False}, forwards),
    ]
    for name, args, draws in layers:
        yield drawing("TruncatedNormal", name, 4, draws, NORMAL, module=spec("TruncatedNormal", **args))
