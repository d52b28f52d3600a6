"""What several commands report about a problem, a claim or a verdict."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import constructive as cn
from constructive.cli.console import Report

if TYPE_CHECKING:
    from constructive.claims.problem import Problem


def problem_fields(problem: Problem) -> dict[str, Any]:
    from constructive.claims.describe import limits_of

    domain = problem.domain
    return {"function": problem.function, "domain": dict(domain), "where": domain.where} | {
        "limits": limits_of(problem)
    }


def add_claim(report: Report, certificate: cn.Certificate) -> None:
    from constructive.claims.describe import claim_facts

    report.add(
        claim_facts(certificate.claim),
        **problem_fields(certificate.problem),
        neurons=certificate.network.neurons,
        eps=certificate.eps,
        bound=certificate.bound,
        arithmetic=certificate.arithmetic,
    )


def findings(verdict: cn.Verdict) -> dict[str, Any]:
    return {name: getattr(verdict, name) for name in ("status", "lower", "upper", "witness", "reason")}
