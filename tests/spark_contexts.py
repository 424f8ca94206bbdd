"""Real Spark, on loopback."""

import contextlib
import os
import shutil
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def spark_environment():
    if not shutil.which("java") and "JAVA_HOME" not in os.environ:
        if os.environ.get("REQUIRE_JAVA"):
            pytest.fail("Java is missing")
        pytest.skip("left out: the tests on Spark need Java 17")
    folders = [ROOT, ROOT / "compat", ROOT / "tests", ROOT / "tests/spark"]
    return {
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
        "PYTHONPATH": os.pathsep.join([*map(str, folders), *filter(None, [os.environ.get("PYTHONPATH")])]),
    }


@contextlib.contextmanager
def spark_context(master, executors=0, **settings):
    """The JVM outlives a context, and passes its own environment on to executors."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in spark_environment().items():
            patch.setenv(name, value)
        import pyspark

        from bigdl_lite.spark import _context

        patch.setenv("SPARK_HOME", os.path.dirname(pyspark.__file__))
        conf = pyspark.SparkConf(loadDefaults=False).setMaster(master).setAppName("tests")
        conf.setAll(
            [("spark.ui.enabled", "false"), ("spark.ui.showConsoleProgress", "false"), *settings.items()]
        )
        for role in "driver", "executor":  # the optimising compiler would cost more than it saves
            conf.set(f"spark.{role}.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
        conf.set("spark.executorEnv.PYTHONPATH", os.environ["PYTHONPATH"])
        with pyspark.SparkContext(conf=conf) as context:
            context.setLogLevel("OFF")
            deadline = time.monotonic() + 120
            while len(_context.executors(context)) < executors:
                assert time.monotonic() < deadline, "the executors did not start"
                time.sleep(0.2)
            yield context
