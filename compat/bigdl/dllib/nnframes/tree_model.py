"""Tree models are not built: their names import, and raise when used."""

from bigdl._lite import missing as _missing
from bigdl.dllib.feature.common import *

globals().update(
    (name, _missing.unbuilt(name, f"use the stages of {package}"))
    for family, package in (("XGB", "xgboost.spark"), ("LightGBM", "SynapseML"))
    for kind in ("Classifier", "ClassifierModel", "Regressor", "RegressorModel")
    for name in [family + kind]
)
