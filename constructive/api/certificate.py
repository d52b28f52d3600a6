"""The certificate: a claim that can be evaluated, checked, saved and exported."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from constructive.api.arguments import require_executor
from constructive.api.verdict import Verdict
from constructive.claims.approximant import Approximant
from constructive.claims.arithmetic import Arithmetic
from constructive.claims.claim import Approximation, Claim, Proposition, approximation_in
from constructive.claims.cost import Cost
from constructive.claims.describe import claim_facts, costs_of, limits_of, listed, per_output, tolerance_text
from constructive.claims.domain import Domain
from constructive.claims.inequality import Outcome
from constructive.claims.network import Array
from constructive.claims.problem import Problem
from constructive.errors import InputError, OutOfTime
from constructive.formula.decimals import text_above
from constructive.runtime.budget import time_limit
from constructive.runtime.display import as_html, as_text, harmless, shortened
from constructive.runtime.files import FilePath, read_limited, require_certificate_name, write_atomically

if TYPE_CHECKING:
    from constructive.prover import Grid


class Certificate:
    """A claim about a whole domain, which can be checked, saved, plotted and, if it has a network, called or exported.

    A certificate from `approximate` or `verify` claims |network − function| <= bound < eps. With `rtol` it claims
    |network − function| < eps + rtol·|function| <= bound. Any `requirements` hold as well. `eps`, `rtol` and `bound`
    are floats if the function is one formula, and arrays if it is a list. A certificate from `prove` claims its
    `inequalities`.

    Those calls return only what they have proved. A certificate from `load` is unproved until `check` proves it.
    """

    def __init__(self, claim: Claim, grid: Grid | Sequence[int] | None = None) -> None:
        self._claim, self._grid = claim, grid

    @property
    def claim(self) -> Claim:
        return self._claim

    @functools.cached_property
    def splits(self) -> tuple[int, ...]:
        """The cells of the proof as a bisection tree in preorder: a hint for the checker."""
        if self._grid is None or isinstance(self._grid, Sequence):
            return tuple(self._grid or (-1,))
        return self._grid.splits()

    @property
    def problem(self) -> Problem:
        return self.claim.problem

    @property
    def _approximation(self) -> Approximation:
        return approximation_in(self, "used as one")

    @property
    def inequalities(self) -> list[str]:
        """What is claimed, as text."""
        if isinstance(self.claim, Proposition):
            return list(self.problem.texts)
        claim, texts = self.claim, []
        for k, f in enumerate(self.problem.texts):
            error = f"abs(G[{k}] - ({f}))" if claim.network.outputs > 1 else f"abs(G - ({f}))"
            if rtol := claim.rtols[k]:
                error += " < " + tolerance_text(claim.eps[k], rtol).replace("|f|", f"abs({f})")
            texts.append(f"{error} <= {text_above(claim.bound[k], 17)}")
        return [*texts, *claim.require]

    @property
    def function(self) -> str | list[str]:
        """The formula as it was parsed, or a list of them."""
        function = self._approximation.problem.function
        return function if isinstance(function, str) else list(function)

    @property
    def domain(self) -> Domain:
        """The set on which the claim holds."""
        return self.problem.domain

    @functools.cached_property
    def network(self) -> Approximant:
        """The network. It keeps the names of the domain's variables as those of its inputs."""
        return self._approximation.network.bound_to(self.domain.names).named(self.domain.names)

    @property
    def eps(self) -> Any:
        """The absolute tolerance, or 0 if only `rtol` was given."""
        return per_output(self.problem, self._approximation.eps)

    @property
    def rtol(self) -> Any:
        """The relative tolerance, or 0 if none was given."""
        return per_output(self.problem, self._approximation.rtols)

    @property
    def requirements(self) -> list[str]:
        """The further inequalities in G and f, which hold for the exact network."""
        return list(self._approximation.require)

    @property
    def bound(self) -> Any:
        """An upper bound on the absolute error over the whole domain, also if the tolerance is relative."""
        return per_output(self.problem, self._approximation.bound)

    @property
    def arithmetic(self) -> Arithmetic:
        """The lowest precision of evaluation that the bound covers."""
        return "exact" if isinstance(self.claim, Proposition) else self.claim.arithmetic

    @property
    def cost(self) -> Cost:
        """The network's arithmetic `operations` per point and the `bytes` of its constants. This is not a time."""
        return costs_of(self._approximation)[0]

    @property
    def formula_cost(self) -> Cost:
        """What `cost` counts, for the formula that the network replaces."""
        return costs_of(self._approximation)[1]

    @property
    def limits(self) -> list[dict[str, str]]:
        """The points at which the formula reads 0/0 or 0·∞, each with the limit that is taken as its value."""
        return limits_of(self.problem)

    def __call__(self, x: Any) -> Array:
        """Evaluate the network at points of shape (points, n), or at labelled points such as a data frame.

        The values are within `bound` and the tolerance, unless `arithmetic` is "exact".
        Raise InputError for a point outside the domain.
        """
        return self._evaluator(x)

    @functools.cached_property
    def _evaluator(self) -> Callable[[Any], Array]:
        from constructive.inference.evaluate import Evaluator

        return Evaluator(self.network, self.domain, self.arithmetic)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_evaluator"}

    def check(self, timeout: float | None = None, executor: Executor | None = None) -> Verdict:
        """Prove the claim again with the checker, which uses mpmath and shares no numerics with the first proof."""
        from constructive.checker import check

        require_executor(executor)
        claim = self.claim
        try:
            with time_limit(timeout) as deadline:
                outcome = check(claim, self.splits, deadline, executor)
        except OutOfTime as error:
            outcome = Outcome.unknown(claim.inequalities, str(error))
        certify = functools.partial(Certificate, claim, self.splits)
        if isinstance(claim, Proposition):
            return Verdict(claim, outcome, certify)
        return Verdict(replace(claim.question, network=self.network), claim.about_errors(outcome), certify)

    def save(self, path: FilePath) -> None:
        """Write the certificate as JSON. If that fails, an existing file stays as it was."""
        from constructive.claims.certificate_file import encode

        require_certificate_name(path)
        write_atomically(path, encode(self.claim, self.splits))

    def export(self, path: FilePath, *, timeout: float | None = 60, **options: Any) -> Any:
        """Write the network to a .c, .onnx, .py (NumPy), .tex or .v (Coq) file, after proving the claim for it.

        The options are `name`, for the exported function, and `precision`, "float32" or "float64".
        Return the claim that the file states.
        """
        from constructive.exchange import export

        return export(self, path, timeout=timeout, **options)

    def plot(self, *args: Any, **options: Any) -> Any:
        """Draw f, the network and the error, or the margin of an inequality: see `constructive.plot.plot`."""
        from constructive.plot import plot

        return plot(self, *args, **options)

    def to_sympy(self) -> Any:
        """The network as an exact SymPy expression in the domain's variables, or a list of them.

        For inequalities it is their conjunction.
        """
        if not isinstance(self.claim, Proposition):
            return self.network.to_sympy()
        from constructive.api.adapters.to_sympy import conjunction

        return conjunction(self.claim)

    def __eq__(self, other: object) -> bool:
        return self.claim == other.claim if isinstance(other, Certificate) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.claim)

    def __repr__(self) -> str:
        function = shortened(", ".join(self.problem.texts), 80)
        if isinstance(self.claim, Proposition):
            return harmless(f"<Certificate: {function} for {self.domain}>")
        claim = self.claim
        bound = ", ".join(map(tolerance_text, claim.eps, claim.rtol)) if claim.rtol else listed(claim.bound, text_above)
        required = f"; {shortened(', '.join(claim.require), 80)}" if claim.require else ""
        return harmless(f"<Certificate: {function} within {bound} for {self.domain}; {self.network}{required}>")

    def __str__(self) -> str:
        return as_text(claim_facts(self.claim))

    def _repr_html_(self) -> str:
        return as_html("Certificate", claim_facts(self.claim))


def load(path: FilePath) -> Certificate:
    """Read a certificate from a file. Reading proves nothing, so call `check` on one that you did not make."""
    from constructive.claims.certificate_file import decode

    data = read_limited(path)
    try:
        return Certificate(*decode(data))
    except InputError as error:
        raise InputError(f"{path} is not a valid certificate: {error}") from None
