import operator

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from constructive.api.adapters import problem_of

PLANE = {"x": (-2, 2), "y": (-1, 1)}
GRID = np.mgrid[-2:2:17j, -1:1:9j].reshape(2, -1)  # which has points on every boundary

LEAVES = st.sampled_from(["x", "y", 0, 1, (operator.sub, "x", 1), (np.abs, "x"), (operator.add, "x", "y")])
ORDERS = st.sampled_from([np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal])
RELATIONS = st.tuples(ORDERS, LEAVES, LEAVES)
CONDITIONS = RELATIONS | st.tuples(st.sampled_from([np.logical_and, np.logical_or]), RELATIONS, RELATIONS)
TREES = st.recursive(
    LEAVES | st.tuples(st.just(np.sign), LEAVES),
    lambda parts: (
        st.tuples(st.sampled_from([operator.add, operator.sub, operator.mul]), parts, parts)
        | st.tuples(st.just(np.where), CONDITIONS, parts, parts)
    ),
    max_leaves=4,
)


def value(tree, **variables):
    if isinstance(tree, tuple):
        return tree[0](*(value(part, **variables) for part in tree[1:]))
    return variables.get(tree, tree)


@settings(max_examples=200)
@given(TREES, LEAVES)
def test_pieces_keep_every_value_also_on_their_boundaries(tree, factor):
    def function(x, y):
        return value((operator.mul, tree, factor), x=x, y=y)

    assert (problem_of(function, PLANE).sample(GRID.T)[:, 0] == function(*GRID)).all()
