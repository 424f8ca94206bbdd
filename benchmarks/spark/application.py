"""Runs a Spark application, and reads the figures that it prints after the word RESULT."""

import importlib.util
import json
import os
import subprocess
import sys

from benchmarks.results import ROOT


def result_of(*command: object, ours: bool = True) -> list[float]:
    environment = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "127.0.0.1"}
    if ours and (pyspark := importlib.util.find_spec("pyspark")):
        environment["PYTHONPATH"] = os.pathsep.join([str(ROOT), str(ROOT / "compat")])
        environment |= {"PYSPARK_PYTHON": sys.executable, "SPARK_HOME": os.path.dirname(str(pyspark.origin))}
    done = subprocess.run(
        list(map(str, command)), env=os.environ | environment, capture_output=True, text=True
    )
    if "RESULT" not in done.stdout:
        sys.exit(done.stdout[-2000:] + done.stderr[-4000:])
    return list(json.JSONDecoder().raw_decode(done.stdout.rpartition("RESULT ")[2])[0])
