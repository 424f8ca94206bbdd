"""The judge, driven through its command with a real port, with planted faults, and with broken ports."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bigdl_lite._cli import main
from bigdl_lite.conformance import _cases, load_cases
from bigdl_lite.conformance._compare import worst_mismatch

JS_PORT = Path(__file__).parents[2] / "examples" / "js_port"
FIVE = ["Add", "CDivTable", "GaussianSampler", "Power", "TruncatedNormal"]
AT_ZERO = "Power/3-at-zero/float32"
command_line = subprocess.list2cmdline if os.name == "nt" else shlex.join
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="the JavaScript port needs Node.js")


@pytest.fixture(scope="module", autouse=True)
def few_cases(tmp_path_factory):
    """Each run of the command reads all the cases, so leave it those of the ops that these tests name."""
    folder = tmp_path_factory.mktemp("cases")
    cases = load_cases([*FIVE, "Abs", "Linear", "add", "addmv", "fill", "zero"])
    (folder / "cases.json").write_text(_cases.to_text(cases))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_cases, "FOLDER", folder)
        yield


@pytest.fixture
def conformance(capsys):
    """Runs the command, and returns its status and its lines by their first word."""

    def run(*arguments):
        status = main(["conformance", *map(str, arguments)])
        captured = capsys.readouterr()
        return status, dict(
            line.split(None, 1) for line in (captured.out + captured.err).splitlines() if line
        )

    return run


@needs_node
def test_the_javascript_port_passes_its_five_modules(conformance):
    status, rows = conformance("--run", command_line(["node", str(JS_PORT / "port.js")]))
    assert status == 0
    assert [op for op, row in rows.items() if op.isalpha() and row.startswith("passed")] == FIVE
    assert rows["Power"] == f"passed {len(load_cases(['Power']))}"
    assert rows["Linear"] == rows["addmv"] == "not implemented"


@needs_node
@pytest.mark.parametrize(
    ("right", "wrong", "op", "place"),
    [
        ("gradB.data[k] -=", "gradB.data[k] +=", "CDivTable", "grad_input[1]"),
        ("this.gradBias.data;", "this.gradBias.data.fill(0);", "Add", "grad_weights[0]"),
        ("Math.exp(value / 2)", "Math.sqrt(Math.abs(value))", "GaussianSampler", "steps["),
        ("Math.abs(z) > 2", "z > 2", "TruncatedNormal", "output["),
    ],
    ids=["gradient sign", "no accumulation", "variance for log-variance", "one-sided truncation"],
)
def test_a_planted_fault_is_caught_in_its_op_alone(conformance, tmp_path, right, wrong, op, place):
    folder = Path(shutil.copytree(JS_PORT, tmp_path / "faulty port"))
    source = (folder / "modules.js").read_text()
    assert source.count(right) == 1
    (folder / "modules.js").write_text(source.replace(right, wrong))
    status, rows = conformance("--run", command_line(["node", str(folder / "port.js")]), "--only", *FIVE)
    assert status == 1
    assert [name for name in FIVE if rows[name].startswith("FAILED")] == [op]
    assert place in rows[op] and "expected" in rows[op] and "got" in rows[op]


def scripted_port(on_fill):
    """A port that has `zero`, and runs `on_fill` when asked for anything else."""
    script = f"""
import json, os, sys, time
for line in sys.stdin:
    request = json.loads(line)
    def reply(**fields):
        print(json.dumps(dict(id=request["id"]) | fields), flush=True)
    if request["op"] == "zero":
        print()
        reply(result=dict(value=dict(shape=[2, 3], data=[0] * 6)))
    else:
        {on_fill}
"""
    return command_line([sys.executable, "-S", "-c", script])


@pytest.mark.parametrize(
    ("on_fill", "message"),
    [
        ("sys.exit('out of cheese')", "exited with status 1; its stderr ends: out of cheese"),
        pytest.param("os.kill(os.getpid(), 15)", "died of signal 15", marks=pytest.mark.unix),
        ("time.sleep(600)", "no reply in 2 s"),
        ("print('starting up', flush=True)", "printed 'starting up', which is not JSON"),
        ("os.write(1, bytes([255, 254, 27, 10]))", "which is not JSON"),
        ("print('[' * 100000, flush=True)", "which is not JSON"),
        ("os.write(1, b'1' * 10**7)", "longer than 4 MiB"),
        ("print(42, flush=True)", 'has no "result"'),
        ("reply(id='other', result=None)", "does not carry the request's id"),
        ("reply(error='no memory')", "the port reports 'no memory'"),
        ("reply(result=None)", "expected an object with value, got nothing"),
        ("reply(result=dict(value=[1.5] * 6))", "value: expected a tensor"),
        ("reply(result=dict(value=dict(shape=[6], data=[1.5] * 6)))", "expected shape [2, 3], got [6]"),
        ("reply(result=dict(value=dict(shape=[2, 3], data=[1.5])))", "expected 6 elements"),
        ("reply(result=dict(value=dict(shape=[2, 3], data=[None] * 6)))", "expected the number 1.5"),
        ("reply(result=dict(value=dict(shape=[2, 3], data=[10**400] * 6)))", "expected 1.5, got 1000"),
        (
            "reply(result=dict(value=dict(shape=[2, 3], data=[1.5, 2, 1.5, 1.5, 9, 1])))",
            "[1, 1]: expected 1.5, got 9",
        ),
    ],
)
def test_a_broken_port_gets_a_clear_line_and_the_run_goes_on(conformance, on_fill, message):
    timeout = 2 if "sleep" in on_fill else 60
    status, rows = conformance("--run", scripted_port(on_fill), "--only", "fill,zero", "--timeout", timeout)
    assert status == 1
    assert rows["fill"].startswith("FAILED") and message in rows["fill"]
    assert rows["zero"] == "passed 2"


def test_a_port_that_never_answers_is_given_up_on(conformance):
    sleeper = command_line([sys.executable, "-S", "-c", "import time; time.sleep(600)"])
    status, rows = conformance("--run", sleeper, "--timeout", 0.05)
    assert status == 1
    assert sum("no reply" in row for row in rows.values()) == 3
    assert rows["zero"] == "not run"


def test_a_port_that_implements_nothing_does_not_pass(conformance):
    status, rows = conformance("--run", scripted_port("reply(unsupported=True)"), "--only", "fill")
    assert (status, rows["fill"]) == (1, "not implemented")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--only", "Pwer"], "no cases for Pwer; the ops are Abs"),
        (["--run", "./no-such-port"], "no-such-port"),
        (["--case", AT_ZERO[:-2]], f"has the id '{AT_ZERO[:-2]}'; the nearest are Power/3-at-zero/float"),
        (["--case", "?", "--print-requests"], "has the id '?'; an id looks like"),
        (["--case", AT_ZERO, "--only", "Add"], "no case among the chosen ops"),
        (["--run", " "], "--run needs a command"),
        (["--timeout", "nan"], "--timeout must be"),
    ],
)
def test_bad_arguments_are_named(conformance, arguments, message):
    status, rows = conformance(*arguments)
    assert status == 1 and message in " ".join(" ".join(row) for row in rows.items())


def test_dump_writes_the_chosen_cases(conformance, tmp_path):
    assert conformance("--dump", tmp_path / "new" / "folder", "--only", "Add", "--only", "add")[0] == 0
    written = json.loads((tmp_path / "new" / "folder" / "cases.json").read_text())
    assert written == {"format": "bigdl-lite-conformance", "version": 1, "cases": load_cases(["Add", "add"])}


def test_dump_takes_no_url_for_a_folder(conformance, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert conformance("--dump", "dbfs:/cases")[0] == 1
    assert conformance("--dump", (tmp_path / "a b").as_uri())[0] == 0
    assert [each.parent.name for each in tmp_path.rglob("cases.json")] == ["a b"]


@pytest.mark.parametrize(
    ("dtype", "expected", "got", "passes"),
    [
        ("float64", 100, 101.4, True),
        ("float64", 100, 101.6, False),
        ("float64", "NaN", "NaN", True),
        ("float64", "NaN", 0, False),
        ("float64", 0, "NaN", False),
        ("float64", "Infinity", 1e300, False),
        ("float64", "Infinity", "-Infinity", False),
        ("float32", "Infinity", 1e300, True),
        ("float64", 1, True, False),
        ("int64", 2**60, 2**60 + 1, False),
    ],
)
def test_an_element_passes_within_absolute_plus_relative(dtype, expected, got, passes):
    case = {
        "request": {"dtype": dtype},
        "expected": {"shape": [], "data": [expected]},
        "tolerance": {"absolute": 0.5, "relative": 0.01},
    }
    assert (worst_mismatch(case, {"shape": [], "data": [got]}) is None) == passes


def test_every_failure_can_be_listed(capsys):
    port = scripted_port("reply(error='no memory')")
    assert main(["conformance", "--run", port, "--only", "add", "zero", "--all-failures"]) == 1
    ids = [case["request"]["id"] for case in load_cases(["add"])]
    assert capsys.readouterr().out.splitlines()[: len(ids) + 2] == [
        f"add   FAILED {len(ids)} of {len(ids)}",
        *(f"  {each}: the port reports 'no memory'" for each in ids),
        "zero  passed 2",
    ]


def test_one_case_runs_by_its_id(conformance):
    status, rows = conformance("--run", scripted_port("reply(error='no')"), "--case", AT_ZERO)
    assert status == 1
    assert rows == {"Power": f"FAILED 1 of 1; {AT_ZERO}: the port reports 'no'", "0": "passed, 1 failed"}
    assert set(conformance("--case", AT_ZERO)[1].values()) == {"1 passed, 0 failed"}


@needs_node
def test_a_printed_request_can_be_piped_to_a_port(capsys):
    assert main(["conformance", "--case", AT_ZERO, "--print-requests"]) == 0
    reply = subprocess.check_output(["node", JS_PORT / "port.js"], input=capsys.readouterr().out, text=True)
    case = next(case for case in load_cases(["Power"]) if case["request"]["id"] == AT_ZERO)
    assert worst_mismatch(case, json.loads(reply)["result"]) is None
