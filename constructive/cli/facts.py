"""What several commands report about a problem, a claim or a verdict."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

import constructive as cn
from constructive.cli.console import Report, with_options

if TYPE_CHECKING:
    from constructive.claims.claim import Claim, Question
    from constructive.claims.problem import Problem


def problem_fields(problem: Problem) -> dict[str, Any]:
    from constructive.claims.describe import limits_of

    domain = problem.domain
    fields = {"function": problem.function, "domain": dict(domain), "where": domain.where, "limits": limits_of(problem)}
    networks = {name: str(network) for name, network in problem.networks.items()}
    return fields | {"networks": networks} if networks else fields


def subject_fields(subject: Question | Claim) -> dict[str, Any]:
    from constructive.claims.claim import Proposition
    from constructive.claims.describe import per_output
    from constructive.claims.polynomial import Polynomial

    fields = problem_fields(subject.problem)
    if isinstance(subject, Proposition):
        return {"claim": fields.pop("function"), **fields}
    eps = None if subject.eps is None else per_output(subject.problem, subject.eps)
    fields |= {"neurons": subject.network.neurons, "eps": eps, "arithmetic": subject.arithmetic}
    if isinstance(polynomial := subject.network.bound_to(subject.problem.domain.names), Polynomial):
        fields |= {"degree": polynomial.degree, "polynomial": dataclasses.asdict(polynomial)}
    if subject.rtol:
        fields["rtol"] = per_output(subject.problem, subject.rtol)
    return fields | {"require": subject.require} if subject.require else fields


def claim_fields(certificate: cn.Certificate) -> dict[str, Any]:
    fields = subject_fields(certificate.claim)
    if "claim" in fields:
        return fields
    costs = {"cost": certificate.cost._asdict(), "formula_cost": certificate.formula_cost._asdict()}
    return fields | {"bound": certificate.bound} | costs


def add_claim(report: Report, certificate: cn.Certificate) -> None:
    from constructive.claims.describe import claim_facts

    report.add(claim_facts(certificate.claim), **claim_fields(certificate))


def findings(verdict: cn.Verdict) -> dict[str, Any]:
    fields = {name: getattr(verdict, name) for name in ("status", "lower", "upper", "witness")}
    return fields | {"reason": with_options(verdict.reason)}
