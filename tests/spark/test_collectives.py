"""The ring and its connections, among threads: with more workers than a test cluster has."""

import contextlib
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from bigdl_lite.spark import _wire
from bigdl_lite.spark._batches import all_on, destinations, even_sizes
from bigdl_lite.spark._faults import Lost
from bigdl_lite.spark._ring import Ring

SECRET = b"s" * 32


def on_a_ring(size, work, before=lambda address: None):
    servers = [_wire.listen("127.0.0.1") for _ in range(size)]
    before(servers[0].getsockname())

    def worker(rank):
        with servers[rank], contextlib.closing(Ring(rank, size)) as ring:
            ring.join(servers[rank], addresses[(rank + 1) % size], SECRET, 20)
            return work(ring)

    addresses = [server.getsockname() for server in servers]
    with ThreadPoolExecutor(size) as threads:
        return list(threads.map(worker, range(size)))


@pytest.mark.parametrize("size", [1, 2, 3, 5])
@pytest.mark.parametrize("length", [1, 7, 3_000_001])
def test_every_worker_gets_the_same_sum(size, length):
    terms = np.random.default_rng(0).random((size, length), np.float32)
    exact = terms.sum(axis=0, dtype=float)
    on_a_ring(size, lambda ring: ring.sum(terms[ring.rank]))
    assert (terms == terms[0]).all() and np.allclose(terms[0], exact, 1e-6)


def test_gathering_keeps_ranks_and_arrays():
    for messages in on_a_ring(3, lambda ring: ring.gather([np.full((ring.rank, 2), 0.5), {"é": ring.rank}])):
        for rank, (array, rest) in enumerate(messages):
            assert_array_equal(array, np.full((rank, 2), 0.5), strict=True)
            assert rest == {"é": rank}


def test_a_worker_that_leaves_ends_the_others_wait():
    with pytest.raises(Lost, match="lost worker"):
        on_a_ring(3, lambda ring: ring.rank == 0 or ring.sum(np.ones(9)))


def test_a_caller_without_the_secret_is_turned_away_and_the_run_goes_on():
    with ThreadPoolExecutor(1) as thread:
        strangers = []

        def call_first(address):
            stranger = _wire.Channel(socket.create_connection(address), "the listener")
            strangers.append(thread.submit(stranger.prove, b"wrong", b"caller", b"called"))

        assert on_a_ring(2, lambda ring: ring.gather(ring.rank), call_first) == [[0, 1]] * 2
    with pytest.raises(Lost, match="lacks the run's secret"):
        strangers[0].result()


def test_a_listener_is_bound_to_its_address_alone():
    with _wire.listen("127.0.0.1") as server:
        assert server.getsockname()[0] == "127.0.0.1"


@given(st.lists(st.integers(0, 30), min_size=1, max_size=9).filter(any))
def test_passing_samples_on_ends_at_the_wanted_sizes(counts):
    even = even_sizes(sum(counts), len(counts))
    assert 1 not in even or sum(counts) == 1
    for wanted in even, all_on(0, sum(counts), len(counts)):
        holders = np.repeat(np.arange(len(counts)), counts)
        batches = np.stack([holders, holders[::-1], np.repeat(np.arange(len(counts)), wanted)])
        goals = destinations(batches, wanted)
        for each in goals:
            assert_array_equal(np.bincount(each, minlength=len(counts)), wanted)
        assert_array_equal(goals[2], batches[2])  # what is already in place stays
