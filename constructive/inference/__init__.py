"""Evaluating a certified network at points, as accurately as its certificate assumes."""
