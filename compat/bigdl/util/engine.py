"""Where BigDL finds Spark and its jar. Here there is no jar."""

from bigdl._lite import spark_names as _spark_names


def prepare_env() -> None:
    """Needs to do nothing."""


def exist_pyspark() -> bool:
    return _spark_names.HAS_SPARK


def get_bigdl_classpath() -> str:
    return ""


def is_spark_below_2_2() -> bool:
    return False


def compare_version(version1: str, version2: str) -> int:
    """-1, 0 or 1, as the first is older than, the same as or newer than the second."""
    first, second = ([int(part) for part in version.split(".")] for version in (version1, version2))
    first, second = first + [0] * len(second), second + [0] * len(first)
    return (first > second) - (first < second)
