"""The stated limits on input. Each lies well above real use; past it comes a quick refusal."""

FORMULA_LENGTH = 1_000_000  # characters
NESTING = 200  # levels of parentheses, calls and powers
BODIES = 64  # levels of root, integral and where inside each other
INTEGRALS = 3  # inside each other
BESSEL_ARGUMENT = 1_000
SPLINE_PIECES = 5_000
EXPONENT = 1_000_000  # of a constant power
DIGITS = 4_000  # of a number, its decimal exponent included
DERIVATIVES = 64  # the order of one
VARIABLES = 32
OUTPUTS = 256
NEURONS = 1_000_000
WEIGHTS = 8_000_000  # of a deep network
NODES = 4_000  # operations on vectors in a deep network
WIDTH = 100_000  # values in one of its layers
FILE_SIZE = 256 << 20  # bytes
DEGREE = 500  # of a polynomial
TERMS = 50_000  # coefficients of a polynomial, in all its outputs
NET_MEMBERS = 100_000  # of an ε-net
