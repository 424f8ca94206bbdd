"""The loader, on files built here word by word as docs/c-api.md describes them, and the command."""

import struct

import numpy as np
import pytest

import bigdl_lite as bl
from bigdl_lite import _cli, _core, nn


def view(area=1, offset=0, dtype=0, shape=(1, 2), strides=(2, 1)):
    return [area, offset, dtype, len(shape), *shape, *strides]


def words(*numbers):
    return struct.pack(f"<{len(numbers)}q", *numbers)


X, Y, WEIGHT = view(), view(offset=64), view(area=0, shape=[2], strides=[1])


def plan(rows=1, workspace=128, steps=1, x=X, y=Y, op=b"cmul", operands=(Y, X, WEIGHT), scalars=()):
    step = struct.pack("32s", op) + words(
        len(operands), len(scalars), *(n for each in operands for n in each)
    )
    return words(rows, workspace, steps, *x, *y) + step + np.array(scalars, "<f8").tobytes()


def file(*plans, version=1, constant_bytes=64, inputs=1, plan_count=None, texts=b""):
    body = words(constant_bytes, inputs, 1, len(plans) if plan_count is None else plan_count)
    body += struct.pack("<2f56x", 10, 20) + b"".join(plans) + texts
    numbered = enumerate(np.frombuffer(body, "<u8").tolist(), 4)
    checksum = sum((word ^ word >> 32) * (2 * index + 1) for index, word in numbered) % 2**64
    return b"BDLMODEL" + struct.pack("<qqQ", version, 32 + len(body), checksum) + body


def test_a_file_written_from_the_description_runs():
    (y,) = _core._Runner(file(plan())).run([bl.Tensor([[1, 2], [3, 4]])])
    assert y.tolist() == [[10, 40], [30, 80]]


def test_version_2_adds_names():
    runner = _core._Runner(file(plan(), version=2, texts=b"x\0\0[0]\0scaling\0\0"))
    predictor = bl.Predictor(runner)
    assert (predictor.inputs[0].name, predictor.outputs[0].name) == ("x", "output")
    assert predictor.predict([[1, 2]])[0].tolist() == [[10, 40]]
    assert predictor.profile([[1, 2]])[0].layer == "scaling"
    with pytest.raises(ValueError, match="table of outputs is unreadable"):
        bl.Predictor(_core._Runner(file(plan(), version=2, texts=b"\0\0[9]\0\0\0")))


def reading(operand):
    return file(plan(operands=(Y, X, operand)))


BAD_FILES = [
    (b"", "not an exported model"),
    (b"\n\x05LeNet" * 20, "`bigdl-lite export` makes one from a BigDL model file"),
    (file(plan())[:20], "ends in its header"),
    (file(plan())[:-8], "has 496 bytes, but was written with 504"),
    (file(plan()).replace(struct.pack("<f", 20), struct.pack("<f", 21)), "checksum"),
    (file(plan(), version=3), "format version 3, and this library reads"),
    (file(plan(), version=2, texts=b"x\0unended"[:8]), "ends within its names"),
    (file(plan(), constant_bytes=2**40), "constants' size is out of range"),
    (file(plan(), inputs=-1), "number of inputs"),
    (file(plan_count=0), "number of plans"),
    (file(plan(), plan_count=2), "ends within a plan"),
    (file(plan(), plan(), plan_count=1), "ends before the file does"),
    (file(plan(rows=2)), "first row count"),
    (file(plan(rows=0), plan()), "first row count"),
    (file(plan(), plan()), "a row count"),
    (file(plan(), plan(rows=2)), "does not have its plan's rows"),
    (file(plan(workspace=2**41)), "workspace's size"),
    (file(plan(workspace=71)), "reaches outside"),
    (file(plan(steps=2**60)), "number of steps"),
    (file(plan(x=view(area=0))), "would write to the constants"),
    (file(plan(x=view(strides=(0, 0)))), "overlaps itself"),
    (file(plan(operands=(WEIGHT, X, X))), "would write to the constants"),
    (file(plan(op=b"teleport")), 'no op named "teleport"; a later release'),
    (file(plan(op=b"\x1b[2J")), "is not a name"),
    (file(plan(operands=(Y, X))), "number of operands"),
    (file(plan(scalars=[1])), "number of scalars"),
    (reading(view(area=2)), "area is out of range"),
    (reading(view(offset=-4)), "offset is out of range"),
    (reading(view(offset=2)), "not aligned"),
    (reading(view(dtype=4)), "type is out of range"),
    (reading(view(dtype=1)), "cmul: operands must have one type"),
    (reading(view(shape=[1] * 9, strides=[1] * 9)), "number of dimensions"),
    (reading(view(shape=(1, -2))), "negative size"),
    (reading(view(shape=(1, 3))), "cmul: shape"),
    (reading(view(strides=(1, -1))), "reaches outside"),
    (reading(view(area=0, offset=60)), "reaches outside"),
    (reading(view(strides=(1, 2**62))), "too large"),
    (reading(view(shape=(2**20, 2**20), strides=(0, 0))), "4096 elements for each byte"),
    (reading(view(shape=(2**40, 0))), "4096 elements for each byte"),
]


@pytest.mark.parametrize(("contents", "cause"), BAD_FILES, ids=[cause for _, cause in BAD_FILES])
def test_a_bad_file_is_refused_with_its_cause(contents, cause):
    with pytest.raises(ValueError, match=cause):
        _core._Runner(contents)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    nn.Linear(4, 2).saveModel("linear.model")
    nn.CDivTable(dtype="float64").saveModel("table.model")

    def command(line):
        code = _cli.main(line.split())
        return code, "".join(capsys.readouterr())

    return command


@pytest.mark.parametrize("shape", ["3,4", "3x4", "(3,4)", "3 4"])
def test_the_command_reads_shapes_as_people_write_them(command, shape):
    code, printed = command(f"export linear.model --input-shape {shape} -o out.bdl")
    assert (code, printed) == (0, "wrote out.bdl\ninput 0: float32 (rows, 4)\noutput 0: float32 (rows, 2)\n")


def test_the_command_takes_a_table_and_tells_of_a_fixed_shape(command):
    code, printed = command("export table.model --input-shape 3,4 --input-shape 4 -o out.bdl")
    assert code == 0 and "input 1: float64 (4)\noutput 0: float64 (3, 4)\nthe shape is fixed" in printed


def test_the_commands_write_describe_and_run_a_compiled_plan(command):
    model = nn.Sequential().add(nn.Linear(4, 20)).add(nn.ReLU())
    model.saveModel("two.model")
    _, printed = command(
        "export two.model --input-shape 1,4 --compile --input-name x --output-name y -o two.bdl"
    )
    ports = 'input 0: float32 (rows, 4), named "x"\noutput 0: float32 (rows, 20), named "y"\n'
    assert printed == "wrote two.bdl\n" + ports
    code, printed = command("info two.bdl")
    assert code == 0 and printed.startswith(ports + "format version 2") and "1 step(s) for one row" in printed
    assert "convolve_panels" in printed and "Linear(4, 20" in printed
    np.save("x.npy", x := np.arange(12).reshape(3, 4))
    assert command("predict two.bdl x.npy -o y.npy")[0] == 0
    np.testing.assert_allclose(np.load("y.npy"), model.predict(x), atol=1e-5)
    command("export two.model --input-shape 4 -o fixed.bdl")
    assert "fixed.bdl has a fixed shape" in command("predict fixed.bdl x.npy -o y.npy")[1]
    assert "leave out --weights" in command("info two.bdl --weights x.npy")[1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("export linear.model --input-shape 1,5 -o out.bdl", "Linear"),
        ("export absent.model --input-shape 1,4 -o out.bdl", "absent.model"),
        ("export linear.model --input-shape 1,4 -o ./linear.model", "would replace linear.model"),
        ("export linear.model --input-shape 1,4 -o absent/out.bdl", "absent/out.bdl"),
        (
            "export linear.model --input-shape 1,4 --input-name a --input-name b -o out.bdl",
            "1 different name",
        ),
        ("config", "needs --cflags"),
    ],
)
def test_a_failing_command_names_the_cause_and_changes_nothing(command, tmp_path, line, cause):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    code, printed = command(line)
    assert code == 1 and cause in printed and printed.count("\n") == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
