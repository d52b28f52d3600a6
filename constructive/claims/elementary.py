"""The four activations by which a graph takes a reciprocal, a logarithm, a root or an exponential.

Each is defined on the whole line, so nothing has to be proved of its arguments. They are formulas like any other to
the proofs. `cert(x)` and the exports know them, and compute them directly.
"""

FLOOR = 2.0**-100  # a normal float32, whose reciprocal is far from overflow

RECIPROCAL = "1/max(t, 2^(-100))"
LOGARITHM = "log(max(t, 2^(-100)))"
ROOT = "sqrt(max(t, 0))"
EXPONENTIAL = "exp(t)"

NAMES = {RECIPROCAL: "quotient", LOGARITHM: "logarithm", ROOT: "root", EXPONENTIAL: "exponential"}
