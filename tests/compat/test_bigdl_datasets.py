"""The data sets, from a server of our own."""

import gzip
import hashlib
import http.server
import io
import struct
import tarfile
import threading
import zipfile

import numpy as np
import pytest
from bigdl._lite import downloads
from bigdl.dataset import base, mnist, movielens, news20, sentence
from bigdl.dllib.feature.dataset import mnist as mnist_2x

ADDRESSES = [news20.NEWS20_URL, news20.GLOVE_URL, f"{movielens.SOURCE_URL}ml-1m.zip"] + [
    f"{mnist.SOURCE_URL}{part}-{content}-ubyte.gz"
    for part in ("train", "t10k")
    for content in ("images-idx3", "labels-idx1")
]


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path[1:]
        self.server.asked.append(name)
        if name not in self.server.files:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", len(self.server.files[name]) + (name == "cut"))
        self.end_headers()
        self.wfile.write(self.server.files[name])

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch):
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.url = {}, [], f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(mnist_2x, "SOURCE_URL", server.url)
        assert server.url == mnist.SOURCE_URL
        monkeypatch.setattr(movielens, "SOURCE_URL", server.url)
        monkeypatch.setattr(news20, "NEWS20_URL", server.url + "news")
        monkeypatch.setattr(news20, "GLOVE_URL", server.url + "glove")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def idx(array):
    header = struct.pack(f">{1 + array.ndim}I", 0x800 + array.ndim, *array.shape)
    return gzip.compress(header + array.astype(np.uint8).tobytes())


def zipped(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return stream.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w:gz") as archive:
        for name, data in files.items():
            (entry := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return stream.getvalue()


def test_mnist_fetches_only_what_is_absent(server, tmp_path):
    images = np.arange(3 * 28 * 28).reshape(3, 28, 28) % 256
    (tmp_path / "train-labels-idx1-ubyte.gz").write_bytes(idx(np.array([9, 0, 4])))
    server.files["train-images-idx3-ubyte.gz"] = idx(images)
    server.files["t10k-images-idx3-ubyte.gz"] = idx(images[:1])
    server.files["t10k-labels-idx1-ubyte.gz"] = idx(np.array([2]))
    (X, Y), (X_test, Y_test) = mnist.load_data(str(tmp_path))
    assert (Y.tolist(), Y_test.tolist(), X_test.shape) == ([10, 1, 5], [3], (1, 28, 28, 1))
    np.testing.assert_allclose(X[..., 0] * 78.567489 + 33.318422, images, atol=1e-4)
    assert [each.dtype for each in mnist.read_data_sets(tmp_path)] == [np.uint8, np.uint8]
    assert sorted(server.asked) == sorted(server.files)

    for damaged in idx(images)[:-9], idx(images), b"<html>":
        (tmp_path / "t10k-labels-idx1-ubyte.gz").write_bytes(damaged)
        with pytest.raises(ValueError, match=r"t10k-labels-idx1-ubyte\.gz is damaged"):
            mnist.read_data_sets(tmp_path, "test")


@pytest.mark.parametrize(("name", "cause"), [("absent", "404"), ("cut", "after 4 of 5 bytes")])
def test_a_failed_download_leaves_nothing(server, tmp_path, name, cause):
    server.files["cut"] = b"half"
    with pytest.raises(OSError, match=f"{cause}.*put it at .*new.file"):
        base.maybe_download("file", str(tmp_path / "new"), server.url + name)
    assert list((tmp_path / "new").iterdir()) == []


def test_news20_and_glove(server, tmp_path):
    posts = {"sci/2": b"caf\xe9", "sci/notes": b"", "alt/1": b"first"}
    server.files["news"] = tarred({f"20news-18828/{name}": text for name, text in posts.items()})
    server.files["glove"] = zipped({"glove.6B.50d.txt": "the 0.5 -1\n, 2 3\n"})
    for _ in range(2):
        assert news20.get_news20(tmp_path) == [("first", 1), ("café", 2)]
        assert news20.get_glove_w2v(tmp_path, dim=50) == {"the": [0.5, -1], ",": [2, 3]}
        (tmp_path / "glove.6B.zip").unlink(missing_ok=True)
    assert server.asked == ["news", "glove"]


def test_a_damaged_archive_leaves_no_folder(server, tmp_path):
    server.files["news"] = tarred({"20news-18828/alt/1": np.random.default_rng(0).bytes(99999)})[:50000]
    with pytest.raises(ValueError, match="is damaged"):
        news20.get_news20(tmp_path)
    assert [each.name for each in tmp_path.iterdir()] == ["20news-18828.tar.gz"]


def test_each_address_is_https_and_has_a_sum():
    assert sorted(ADDRESSES) == sorted(downloads.SHA256)
    assert all(each.startswith("https://") for each in ADDRESSES)


def test_a_download_must_have_its_pinned_sum(server, tmp_path, monkeypatch):
    right = tarred({"20news-18828/alt/1": b"first"})
    monkeypatch.setitem(downloads.SHA256, news20.NEWS20_URL, hashlib.sha256(right).hexdigest())
    server.files["news"] = tarred({"20news-18828/alt/1": b"other"})
    with pytest.raises(OSError, match="its SHA-256 is"):
        news20.get_news20(tmp_path)
    assert not list(tmp_path.iterdir())
    server.files["news"] = right
    assert news20.get_news20(tmp_path) == [("first", 1)]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("../../outside", tarfile.REGTYPE),
        ("{}/outside", tarfile.REGTYPE),
        ("link", tarfile.SYMTYPE),
        ("link", tarfile.LNKTYPE),
        ("pipe", tarfile.FIFOTYPE),
    ],
)
def test_an_archive_yields_only_files_within_its_folder(tmp_path, name, kind):
    with tarfile.open(tmp_path / "20news-18828.tar.gz", "w:gz") as archive:
        entry = tarfile.TarInfo(name.format(tmp_path))
        entry.type, entry.linkname = kind, str(tmp_path)
        archive.addfile(entry)
    with pytest.raises(ValueError, match="is damaged"):
        news20.get_news20(tmp_path)
    assert [each.name for each in tmp_path.iterdir()] == ["20news-18828.tar.gz"]


def test_a_wrong_gzip_checksum(server, tmp_path):
    data = tarred({"20news-18828/alt/1": b"first"})
    server.files["news"] = data[:-8] + bytes([data[-8] ^ 1]) + data[-7:]
    with pytest.raises(ValueError, match=r"is damaged \(CRC"):
        news20.get_news20(tmp_path)


def test_movielens(server, tmp_path):
    server.files["ml-1m.zip"] = zipped({"ml-1m/ratings.dat": "1::1193::5::978300760\n2::661::3::978302109\n"})
    assert movielens.get_id_ratings(tmp_path).tolist() == [[1, 1193, 5], [2, 661, 3]]
    assert movielens.get_id_pairs(tmp_path).tolist() == [[1, 1193], [2, 661]]


def test_sentences():
    pytest.importorskip("nltk")
    first, _ = sentence.sentences_split("Don't go, sir. Stay here.")
    words = sentence.sentence_tokenizer(sentence.sentences_bipadding(first))
    assert words == ["SENTENCESTART", "Do", "n't", "go", ",", "sir", ".", "SENTENCEEND"]
