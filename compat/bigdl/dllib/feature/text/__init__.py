"""Text sets and their transforms. They are not built: their names import, and raise when used."""

from bigdl._lite import missing as _missing

globals().update(
    _missing.all_unbuilt("""
        DistributedTextSet LocalTextSet Normalizer SequenceShaper TextFeature TextFeatureToSample TextSet
        TextTransformer Tokenizer WordIndexer
    """)
)
