"""BigDL 2's names. They share the 0.x modules' implementation."""
