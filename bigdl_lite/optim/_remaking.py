"""What a rule, schedule, trigger or criterion was made with, so that a file can make it again."""

import inspect
from typing import Any

_KEPT_AS = {
    "factor": "_cut",
    "learningrates": "_rates",
    "weightdecays": "_decays",
    "sizeAverage": "size_average",
}


def constructor_arguments(value: object) -> dict[str, Any]:
    names = inspect.signature(type(value)).parameters
    return {name: getattr(value, _KEPT_AS.get(name, name), None) for name in names}
