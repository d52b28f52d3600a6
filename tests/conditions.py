"""Where a formula has a value, by python-flint, and whether the conditions of a table's row hold."""

import oracle


def is_defined(formula, point=None):
    try:
        return oracle.value(formula, point or {}).is_finite()
    except oracle.Undefined:
        return False


def all_hold(conditions):
    """Their subjects are constants."""
    values = ((kind, oracle.value(subject, {})) for kind, subject, _ in conditions)
    return all(value >= 0 if kind == "nonnegative" else value != 0 for kind, value in values)
