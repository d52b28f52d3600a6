"""The trusted part of the checker. It alone can say "proved", whatever a strategy tells it.

proofs/checker.md has a lemma for each step. Read the modules in this order:

| Module | Encloses |
|---|---|
| `intervals`, `functions` | a formula on a box, by plain intervals |
| `models`, `series`, `formulas` | a formula on a cell, by a polynomial and a remainder |
| `closed`, `integrals` | pieces, roots, special functions and integrals, in both ways |
| `activations`, `wide`, `neurons` | an activation on the range of one neuron, by a series |
| `ridges` | a first hidden layer on a cell |
| `arrays`, `chebyshev`, `vectors`, `layers` | any other layer on a cell |
| `dense` | an operation on a scalar with many terms, as if it were a vector |
| `cells` | the cells themselves, and an expression on one |
| `pieces` | the largest value of a polynomial |
| `allowance` | the rounding of a network in floating point |
| `ledger`, `proof` | nothing: they keep account of the cells, and give the verdict |
"""
