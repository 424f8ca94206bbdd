"""NNModel.transform on a million cached rows, beside any BIGDL_RUN."""
