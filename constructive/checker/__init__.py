"""The checker: a second proof, in mpmath intervals and exact integers, that shares no numerics with the prover.

`kernel` is trusted, and `strategy` is not. `norms` uses the kernel's enclosures at any precision.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from concurrent.futures import Executor

from constructive.checker.kernel.proof import Proof
from constructive.checker.strategy.schedule import pursue, search
from constructive.claims.claim import Claim
from constructive.claims.inequality import Outcome
from constructive.errors import NotReached
from constructive.runtime.budget import Deadline, report


def check(claim: Claim, splits: Sequence[int], deadline: Deadline, executor: Executor | None = None) -> Outcome:
    """Prove that the claim's expressions are defined and that its inequalities hold on the whole domain, or refute it.

    `splits` only suggests the first cuts. If proved, `upper` has the thresholds, less any allowance for rounding.
    Raise InputError if an expression is certainly undefined somewhere, or the domain is empty.
    """
    report("checking", 0.0)
    try:
        proof = Proof(claim, deadline, functools.partial(search, executor=executor))
    except NotReached as error:
        return Outcome.unknown(claim.inequalities, str(error))
    reason = pursue(proof, splits, executor)
    return proof.outcome(reason)
