"""BigDL 0.x's stages of `pyspark.ml` pipelines."""
