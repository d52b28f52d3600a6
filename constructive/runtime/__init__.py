"""Deadlines, progress, workers, files and terminal text: nothing here knows of formulas."""
