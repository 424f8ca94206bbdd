"""Text into sentences and words, with those of NLTK's tokenisers that need no downloaded model."""

import functools
import importlib
from typing import Any

__all__ = ["read_localfile", "sentence_tokenizer", "sentences_bipadding", "sentences_split"]


@functools.cache
def _tokenizer(name: str) -> Any:
    try:
        return getattr(importlib.import_module("nltk.tokenize"), name)()
    except ImportError as error:
        raise ImportError(f"splitting text needs NLTK: run `pip install nltk` ({error})") from error


def read_localfile(fileName: str) -> list[str]:
    with open(fileName) as file:
        return list(file)


def sentences_split(line: str) -> list[str]:
    return list(_tokenizer("PunktSentenceTokenizer").tokenize(line))


def sentences_bipadding(sent: str) -> str:
    return f"SENTENCESTART {sent} SENTENCEEND"


def sentence_tokenizer(sentences: str) -> list[str]:
    words = _tokenizer("NLTKWordTokenizer").tokenize
    return [word for sentence in sentences_split(sentences) for word in words(sentence)]
