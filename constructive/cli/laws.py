"""The command that runs the laws of approximation theory."""

from __future__ import annotations

import tempfile
from typing import Annotated

from typer import Argument, Option

from constructive.cli.console import progress, reporting
from constructive.cli.options import AsJson
from constructive.errors import InputError


def laws(
    name: Annotated[
        str,
        Argument(
            metavar="NAME",
            help="The name of a law, or a word that several names have, such as triangle."
            " Without it, all laws are tested.",
        ),
    ] = "",
    examples: Annotated[
        int, Option("--examples", metavar="N", help="The number of random examples for each law.")
    ] = 200,
    seed: Annotated[int, Option("--seed", metavar="N", help="The seed from which the examples are drawn.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Test the laws of approximation theory on random examples.

    Some laws are false on purpose, and are expected to fail. The exit code is 1 if any other law fails.
    """
    with reporting(as_json) as report:
        from hypothesis.configuration import set_hypothesis_home_dir

        from constructive.theory import run_laws, standard_laws

        # Hypothesis would leave its caches in the user's folder.
        with tempfile.TemporaryDirectory() as folder, progress("testing laws"):
            set_hypothesis_home_dir(folder)
            try:
                known = standard_laws()
                chosen = [law for law in known if not name or f"-{name}-" in f"-{law.name}-"]
                if not chosen:
                    raise InputError(f"no law is named {name}: choose from {', '.join(law.name for law in known)}")
                results = run_laws([law for law in chosen if law.name == name] or chosen, examples, seed)
            finally:
                set_hypothesis_home_dir(None)
        surprises = {result.status for result in results if not result.as_expected}
        rows = [
            {"name": r.law.name, "statement": r.law.statement, "status": r.status, "expected": r.law.expected}
            | {key: getattr(r, key) for key in ("examples", "proved", "supported", "undecided", "violated")}
            | {"counterexample": r.arguments or None, "evidence": r.evidence}
            for r in results
        ]
        # A false law that was not caught is no refutation: the draws were too few to tell.
        report.add(status="refuted" if "failed" in surprises else "undecided" if surprises else "done", laws=rows)
        if not as_json:
            print(results)
