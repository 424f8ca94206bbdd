"""`python -m bigdl_lite` is the `bigdl-lite` command."""

from bigdl_lite._cli import main

raise SystemExit(main())
