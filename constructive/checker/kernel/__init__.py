"""The trusted part of the checker. It alone can say "proved", whatever a strategy tells it.

proofs/checker.md has a lemma for each step. Read the modules in this order:

| Module | Encloses |
|---|---|
| `intervals`, `functions` | a formula on a box, by plain intervals |
| `models`, `series`, `formulas` | a formula on a cell, by a polynomial and a remainder |
| `ridges` | the same for a first hidden layer, faster |
| `cells` | the cells themselves, and an expression on one |
| `pieces` | the largest value of a polynomial |
| `allowance` | the rounding of a network in floating point |
| `proof` | nothing: it keeps account of the cells, and gives the verdict |
"""
