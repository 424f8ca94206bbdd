"""The random streams."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray


class BigDLStream:
    """BigDL's numbers: MT19937, one 32-bit word a uniform, and normals in Box-Muller pairs."""

    def __init__(self, seed: int) -> None:
        self.seed(seed)

    def seed(self, seed: int) -> None:
        """Start again from the low 32 bits of `seed`."""
        self._state = [seed & 0xFFFFFFFF]
        for i in range(1, 624):
            self._state.append((1812433253 * (self._state[-1] ^ self._state[-1] >> 30) + i) & 0xFFFFFFFF)
        self._spare_normal: float | None = None

    def word(self) -> int:
        """The next 32 bits. The state is the last 624 terms of the recurrence."""
        joined = self._state[0] & 0x80000000 | self._state[1] & 0x7FFFFFFF
        y = self._state[397] ^ joined >> 1 ^ (0x9908B0DF if joined & 1 else 0)
        self._state = [*self._state[1:], y]
        y ^= y >> 11
        y ^= y << 7 & 0x9D2C5680
        y ^= y << 15 & 0xEFC60000
        return y ^ y >> 18

    def uniform(self, count: int) -> NDArray[np.float64]:
        """Values in [0, 1)."""
        return np.array([self.word() / 2**32 for _ in range(count)])

    def normal(self, count: int) -> NDArray[np.float64]:
        """Standard normals. The second of a pair waits for the next normal draw, whatever comes between."""
        return np.array([self._next_normal() for _ in range(count)])

    def truncated_normal(self, count: int) -> NDArray[np.float64]:
        """The next `count` normals that lie within 2 of zero."""
        kept: list[float] = []
        while len(kept) < count:
            if abs(z := self._next_normal()) <= 2:
                kept.append(z)
        return np.array(kept)

    def bernoulli(self, count: int, p: float) -> NDArray[np.float64]:
        """1 where a uniform is at most `p`, otherwise 0."""
        return (self.uniform(count) <= p).astype(float)

    def _next_normal(self) -> float:
        spare, self._spare_normal = self._spare_normal, None
        if spare is not None:
            return spare
        turn, u = self.uniform(2)
        radius = math.sqrt(-2 * math.log(1 - u))
        self._spare_normal = radius * math.sin(2 * math.pi * turn)
        return radius * math.cos(2 * math.pi * turn)


def philox(counter: list[int], key: list[int]) -> list[int]:
    """Philox4x32-10: four 32-bit words from a counter of four and a key of two."""
    x = counter
    for i in range(10):
        p, q = 0xD2511F53 * x[0], 0xCD9E8D57 * x[2]
        x = [q >> 32 ^ x[1] ^ key[0] + i * 0x9E3779B9, q, p >> 32 ^ x[3] ^ key[1] + i * 0xBB67AE85, p]
        x = [word & 0xFFFFFFFF for word in x]
    return x


class FastStream:
    """The default stream. Eight Philox counters make a group of 128 bytes, and each element takes a word.

    A word has the size of the type that is drawn. A draw starts a new group and uses up its last one.
    """

    def __init__(self, seed: int) -> None:
        self.key = [seed & 0xFFFFFFFF, seed >> 32]
        self.counter = 0

    def uniform(self, count: int, dtype: str) -> NDArray[np.float64]:
        """Values in [0, 1)."""
        return self._unit(self._words(self._take(count, dtype), dtype)).ravel()[:count]

    def normal(self, count: int, dtype: str) -> NDArray[np.float64]:
        """Standard normals."""
        return self._box_muller(self._words(self._take(count, dtype), dtype))[:count]

    def truncated_normal(self, count: int, dtype: str) -> NDArray[np.float64]:
        """For each element, its normal from the first attempt that lies within 2 of zero."""
        counters, z, attempt = self._take(count, dtype), np.full(count, np.inf), 0
        while (outside := np.abs(z) > 2).any():
            z = np.where(outside, self._box_muller(self._words(counters, dtype, attempt))[:count], z)
            attempt += 1
        return z

    def bernoulli(self, count: int, p: float, dtype: str) -> NDArray[np.float64]:
        """1 where a uniform is below `p`, rounded to the type, otherwise 0."""
        return (self.uniform(count, dtype) < float(np.array(p, dtype))).astype(float)

    def _take(self, count: int, dtype: str) -> range:
        first = self.counter
        self.counter += 8 * math.ceil(count * np.dtype(dtype).itemsize / 128)
        return range(first, self.counter)

    def _words(self, counters: range, dtype: str, attempt: int = 0) -> NDArray[Any]:
        """(group, half, word). The first half holds x0 and x1 of each counter, the second x2 and x3."""
        x = np.array([philox([c & 0xFFFFFFFF, c >> 32, attempt, 0], self.key) for c in counters], "<u4")
        halves = x.reshape(-1, 8, 2, 2).swapaxes(1, 2).reshape(-1, 2, 16)
        return halves.view("<u4" if dtype == "float32" else "<u8")

    def _unit(self, words: NDArray[Any]) -> NDArray[np.float64]:
        return np.asarray((words >> 8) / 2**24 if words.itemsize == 4 else (words >> 12) / 2**52)

    def _box_muller(self, words: NDArray[Any]) -> NDArray[np.float64]:
        u, v = words[:, 0], words[:, 1]
        t = (u >> 1).astype(np.float32) / 2**31 + 2**-32 if words.itemsize == 4 else self._unit(u) + 2**-53
        radius, angle = np.sqrt(-2 * np.log(t.astype(float))), 2 * np.pi * self._unit(v)
        return np.hstack([radius * np.cos(angle), radius * np.sin(angle)]).ravel()


RNG = BigDLStream(0)
"""The stream that the reference's tensor ops, initialisers and layers draw from, in row-major order."""
