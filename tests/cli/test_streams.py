"""The name `-`, and file names that the standard output can't spell."""

import io
import sys
from pathlib import Path

import numpy as np
import pytest

import bigdl_lite as bl
from bigdl_lite import nn
from bigdl_lite._cli import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Gives a line's exit code, the bytes of its ASCII standard output, and its standard error."""
    monkeypatch.chdir(tmp_path)
    nn.MulConstant(2).saveModel("model")

    def command(line, given=b""):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(given)))
            patch.setattr(sys, "stdout", printed := io.TextIOWrapper(io.BytesIO(), "ascii"))
            code = main(line.split())
        assert not Path("-").exists()
        return code, printed.buffer.getvalue(), capsys.readouterr().err

    return command


def test_a_table_or_an_array_passes_from_stream_to_stream(command):
    np.save(array := io.BytesIO(), [[1.5, 2], [3, 4]])
    for given in b"a;b\n1,5;2\n3;4\n", array.getvalue():
        code, printed, messages = command("predict model - -o - --batch-size 1", given)
        assert (code, printed) == (0, b"3,4\n6,8\n") and "2 row(s) of 2 column(s)" in messages


def test_a_fault_in_the_standard_input_is_placed(command):
    assert "the standard input, row 2, column 2 holds 'x'" in command("predict model - -o y", b"5,2\n3,x")[2]
    assert "the standard input holds no samples" in command("predict model - -o y")[2]
    assert "only one input and one output can be -" in command("predict model - - -o y")[2]


def test_an_exported_file_goes_to_the_standard_output(command):
    code, printed, _ = command("export model --input-shape 1,2 -o -")
    Path("model.bdl").write_bytes(printed)
    assert code == 0 and bl.Predictor.load("model.bdl").predict([[1, 2]]).tolist() == [[2, 4]]


def test_a_name_outside_the_encoding_is_no_failure(command):
    Path("größe.csv").write_text("5;2\n")
    code, printed, _ = command("predict model größe.csv -o 結果.csv")
    assert code == 0 and rb"gr\xf6\xdfe.csv" in printed and Path("結果.csv").read_text() == "10,4\n"
    assert command("export model --input-shape 1,2 -o 結果.bdl")[0] == 0


def test_a_url_is_a_file_or_refused(command):
    url = Path("y.csv").absolute().as_uri()
    assert command(f"predict model - -o {url}", b"5;2")[0] == 0 and Path("y.csv").read_text() == "10,4\n"
    assert "dbfs:/y.csv is not local" in command("predict model - -o dbfs:/y.csv", b"5;2")[2]
