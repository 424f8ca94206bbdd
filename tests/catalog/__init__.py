"""The questions that record_cases.py puts to BigDL, one module a case file."""
