"""Runs cells: the loop, compilation, seeds and workers. It knows no particular problem."""
