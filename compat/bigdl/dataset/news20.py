"""The 20 Newsgroups texts, and GloVe's word vectors."""

from pathlib import Path

from bigdl._lite.downloads import unpacked

__all__ = [
    "CLASS_NUM",
    "GLOVE_URL",
    "NEWS20_URL",
    "download_glove_w2v",
    "download_news20",
    "get_glove_w2v",
    "get_news20",
]

NEWS20_URL = "https://qwone.com/~jason/20Newsgroups/20news-18828.tar.gz"
GLOVE_URL = "https://nlp.stanford.edu/data/glove.6B.zip"
CLASS_NUM = 20


def download_news20(dest_dir: str) -> str:
    return unpacked("20news-18828", dest_dir, "20news-18828.tar.gz", NEWS20_URL)


def download_glove_w2v(dest_dir: str) -> str:
    return unpacked("glove.6B", dest_dir, "glove.6B.zip", GLOVE_URL)


def get_news20(source_dir: str = "./data/news20/") -> list[tuple[str, int]]:
    """Each text with its group's label, from 1 in the order of the groups' names."""
    groups = sorted(filter(Path.is_dir, Path(download_news20(source_dir)).iterdir()))
    return [
        (file.read_text("latin-1"), label)
        for label, group in enumerate(groups, 1)
        for file in sorted(group.iterdir())
        if file.name.isdigit()
    ]


def get_glove_w2v(source_dir: str = "./data/news20/", dim: int = 100) -> dict[str, list[float]]:
    """Each word's vector. GloVe has them in 50, 100, 200 and 300 dimensions."""
    with Path(download_glove_w2v(source_dir), f"glove.6B.{dim}d.txt").open(encoding="latin-1") as lines:
        return {word: list(map(float, numbers)) for word, *numbers in (line.split(" ") for line in lines)}
