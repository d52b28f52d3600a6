"""The prover's guesses: where to look for a peak, what to halve, how much to do at once, and when to give up.

They affect speed, and whether a search ends undecided. No bound and no verdict rests on them. All their constants
are tuned by experiment.
"""
