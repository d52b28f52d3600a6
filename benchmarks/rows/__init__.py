"""The rows of features.py. Each group is a function that prints some."""
