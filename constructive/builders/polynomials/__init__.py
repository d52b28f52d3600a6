"""Polynomials of the least degree. Like all of `builders`, this only guesses.

`interior` solves a linear minimax problem at given points, `fitting` finds the coefficients of given terms, `forms`
offers the orders of evaluation, and `builder` searches for the degree.
"""
