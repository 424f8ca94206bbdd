"""Training on Spark, beside any BIGDL_RUN."""
