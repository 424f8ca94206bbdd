"""A URL is never taken for the name of a local folder."""

import os
from pathlib import Path

import pytest
from checkpointed_run import build_model, start

from bigdl_lite import optim
from bigdl_lite._paths import local_path

REMOTE = [
    "dbfs:/runs",
    "hdfs:/runs",
    "hdfs:///runs",
    "s3a://bucket/runs",
    "S3://bucket",
    "gs://",
    "cache::s3://a",
]


@pytest.mark.parametrize("kind", [str, Path])
@pytest.mark.parametrize("url", REMOTE)
def test_a_remote_url_is_refused(url, kind):
    with pytest.raises(ValueError, match=r"is not local.*mounted"):
        local_path(kind(url))


def test_a_file_url_of_another_host_is_refused():
    with pytest.raises(ValueError, match="is not local"):
        local_path("file://server/runs")


@pytest.mark.parametrize(
    "name",
    ["run-12:00", "run-12:00/a", "C:/runs", "C:\\runs", "./dbfs:/runs", "a/b:/c", "file:a", "50%25", "a~"],
)
def test_other_names_stay_as_they_are(name):
    assert local_path(name) == name


def test_a_file_url_names_its_file(tmp_path):
    path = tmp_path / "my runs #1"
    assert Path(local_path(path.as_uri())) == path
    for prefix in ("file:/", "file:///", "file://localhost/"):
        assert Path(local_path(prefix + path.as_posix().lstrip("/"))) == path
    assert local_path(path.as_uri(), escaped=False).endswith("my%20runs%20%231")


def test_a_tilde_is_the_home_folder():
    assert Path(local_path(os.path.join("~", "runs"))) == Path.home() / "runs"


@pytest.mark.parametrize("url", ["dbfs:/runs", "hdfs:/runs", Path("s3a://bucket/runs")])
def test_checkpoints_and_summaries_refuse_a_url(url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for call in (
        lambda: start().set_checkpoint(optim.EveryEpoch(), url),
        lambda: start().resume(url),
        lambda: optim.load_checkpoint(build_model(), url),
        lambda: optim.TrainSummary(url, "app"),
        lambda: optim.ValidationSummary(url, "app"),
    ):
        with pytest.raises(ValueError, match="is not local"):
            call()
    assert not os.listdir()


def test_checkpoints_and_summaries_take_a_file_url(tmp_path):
    url = (tmp_path / "my runs").as_uri()
    optimizer = start(steps=3).set_checkpoint(optim.EveryEpoch(), url)
    model = optimizer.set_train_summary(optim.TrainSummary(url, "app")).optimize()
    assert sorted(os.listdir(tmp_path / "my runs")) == ["app", "checkpoint.npz"]
    assert start().resume(url) and optim.load_checkpoint(build_model(), url) == model
