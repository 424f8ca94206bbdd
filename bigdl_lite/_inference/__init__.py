"""Predicts and evaluates over data sets, on replicas of a model."""

from bigdl_lite._inference.batches import (
    _LARGEST_BATCH,
    AUTOMATIC,
    as_target,
    batches,
    checked_batch_size,
    checked_methods,
    classes_of,
    evaluate,
    predict,
    predict_batch,
    predict_class,
    require_exact_ids_for,
    results_of,
    score,
    scored_batches,
)

__all__ = [
    "AUTOMATIC",
    "_LARGEST_BATCH",
    "as_target",
    "batches",
    "checked_batch_size",
    "checked_methods",
    "classes_of",
    "evaluate",
    "predict",
    "predict_batch",
    "predict_class",
    "require_exact_ids_for",
    "results_of",
    "score",
    "scored_batches",
]
