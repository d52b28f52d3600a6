"""The best uniform polynomial in one variable, with its error enclosed (proofs/best-approximation.md).

`weighting` states the error, `region` finds the intervals of the domain, and `space` holds the polynomials with the
chosen powers. `remez` guesses the best of them, from the values in `residual` and with the steps of `exchange`.
`lower`, `upper` and `best` prove the two ends.
"""

from constructive.theory.minimax.best import BestPolynomial, best_polynomial

__all__ = ["BestPolynomial", "best_polynomial"]
