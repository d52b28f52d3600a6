"""Break the trusted code in one place at a time, and see whether the tests notice.

    python campaign/mutate.py [PART OF A MUTANT'S NAME ...]

A mutant drops a remainder or a rounding term, drops or flips a rounding direction, or skips a cell. Each is
made from the syntax tree, in a scratch copy. One that survives must be in survivors.toml with its reason;
otherwise the exit code is 1. Needs a Unix.
"""

import argparse
import ast
import copy
import multiprocessing.connection
import os
import re
import resource
import shutil
import sys
import tempfile
import threading
import tomllib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
CPU_SECONDS, MEMORY = 25, 4 << 30  # for the tests of one mutant
_REAPING = threading.Lock()  # starting a process reads the exit codes of the others

# Each trusted file, and the tests that should notice a fault in it.
TESTS = {
    "enclose/rounding": "enclose/test_interval prove/test_surroundings",
    "enclose/interval": "enclose/test_interval",
    "enclose/kernels": "enclose/test_kernels",
    "enclose/functions": "enclose/test_functions",
    "enclose/interpolant": "enclose/test_interpolant",
    "enclose/model": "enclose/test_model",
    "enclose/ranges": "enclose/test_formulas",
    "enclose/formulas": "enclose/test_formulas",
    "enclose/networks": "enclose/test_networks",
    "prove/chebyshev": "prove/test_chebyshev",
    "prove/settle": "prove/test_settle",
    "prove/cells": "prove/test_error",
    "prove/error": "prove/test_error",
    "prove/allowance": "prove/test_allowance",
    "prove/quadrature": "prove/test_quadrature",
    "prove/search": "prove/test_driver",
    "prove/driver": "prove/test_driver",
    "check/intervals": "check/test_mutants",
    "check/models": "check/test_mutants",
    "check/taylor": "check/test_mutants",
    "check/layer": "check/test_mutants",
    "check/peaks": "check/test_mutants",
    "check/cells": "check/test_mutants",
    "check/claims": "check/test_mutants",
    "check/allowance": "prove/test_allowance check/test_mutants",
    "check/extremes": "check/test_extremes check/test_mutants",
    "defined": "test_defined",
    "guards": "test_defined",
    "slopes": "test_slopes",
    "workers": "test_workers",
}

# The names by which the code speaks of an error, and the calls that put a cell on a list or account for it.
ERRORS = re.compile(
    r"\b(U|FLOOR|gamma|_gamma|_rounds|eta|tiny|underflow|blame|remainder|radius|rests?|errors?(?!\.[^r])|slack|rounding"
    r"|spread|dropped|lost|slips?|_slips|misfit|shape(?!\[)|missing|reach|flat|moved|ulps|shared|others|mine|theirs"
    r"|economise|step <<|e|u \*|\* u)(?!\w)|2\.0 \*\* \(-"
)
CELL_CALLS = re.compile(
    r"(stack|stacks\[\w+\]|children|todo|waiting|cells|taken|uppers)\.(append|extend)$|maximum\.at$"
    r"|^(_loosen|self\._finish|search\.(establish|find_point|require_order))$"
)
CELL_LISTS = re.compile(r"(stack|children|todo|waiting|left)$")
CELL_STATEMENTS = re.compile(r"self\.failed\[|found\.upper|self\.upper = np\.where|\(?yield \('")
PAIRS = re.compile(r"^\((1, -1|-1, 1|0, 1)\)$|::2|\*\*box|unfinished|running")
ENDS = {"lo": "hi", "hi": "lo"}
OUTWARD = {"up", "down", "above", "_sum_up"}
OPPOSITES = {"up": "down", "UP": "DOWN", "float_above": "float_below", "least": "most"}
OPPOSITES |= {b: a for a, b in OPPOSITES.items()}
OPPOSITES |= {"math.ceil": "math.floor", "math.floor": "math.ceil"}


class Mutant(NamedTuple):
    name: str
    module: str
    node: int  # its place in ast.walk
    replacement: ast.AST


def _code(text):
    return ast.parse(text, mode="eval").body


def _brief(node):
    return ast.unparse(node)[:36].strip()


def _is(node, *operators):
    return isinstance(node, ast.BinOp) and isinstance(node.op, operators)


def _is_negation(node):
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub)


def dropped_terms(node, parent, text):
    """An error is left out of a sum, or is taken to be zero."""
    if _is(node, ast.Add, ast.Sub):
        if ERRORS.search(ast.unparse(node.right)):
            yield f"drop {_brief(node.right)} after {_brief(node.left)}", node.left
        if _is(node, ast.Add) and not _is(node.left, ast.Add, ast.Sub) and ERRORS.search(ast.unparse(node.left)):
            yield f"drop {_brief(node.left)} before {_brief(node.right)}", node.right
    elif _is(node, ast.Mult) and ast.unparse(node.right) == "PAD":
        yield f"drop PAD from {text}", node.left
    elif _is(node, ast.Mult) and not hasattr(parent, "op") and re.search(r"\b(U|gamma|relative)\b", text):
        yield f"zero {text}", _code(f"0 * ({text})")
    elif isinstance(node, ast.AugAssign) and re.search(r" \+= |\*= PAD", text) and ERRORS.search(text):
        yield f"drop {text}", ast.Pass()
    elif (
        isinstance(node, ast.Call)
        and text.startswith("Model.settled(")
        and ERRORS.fullmatch(ast.unparse(node.args[-1]).split(".")[-1])
    ):
        yield f"zero {ast.unparse(node.args[-1])}", ast.Call(node.func, [*node.args[:-1], _code("0.0")], [])


def wrong_roundings(node, parent, text):
    """A result is rounded to nearest, or the other way."""
    called = isinstance(parent, ast.Call) and parent.func is node
    if isinstance(node, ast.Call) and ast.unparse(node.func) in OUTWARD:
        yield f"unround {text}", node.args[0]
    elif text in OPPOSITES and (called or text.isupper()):
        yield f"flip {text} in {ast.unparse(parent)}", _code(OPPOSITES[text])
    elif isinstance(node, ast.Attribute) and node.attr in ENDS:
        yield f"take the other end for {text} in {ast.unparse(parent)}", _code(text[:-2] + ENDS[node.attr])
    elif _is_negation(node) and _is(node.operand, ast.RShift, ast.FloorDiv):  # a ceiling, as −(−x >> k)
        yield f"flip {text}", ast.BinOp(ast.UnaryOp(ast.USub(), node.operand.left), node.operand.op, node.operand.right)
    elif _is_negation(node) and text.startswith("-shifted("):
        value, places = map(ast.unparse, node.operand.args)
        yield f"flip {text}", _code(f"shifted(-({value}), {places})")
    elif _is(node, ast.Add) and ast.unparse(node.right) in ("1", "2") and re.search(">>|//", ast.unparse(node.left)):
        yield f"unround {text}", node.left


def _accounts_for_cells(node, text):
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        return CELL_CALLS.search(ast.unparse(node.value.func))
    if isinstance(node, ast.AugAssign):
        return CELL_LISTS.search(ast.unparse(node.target))
    return isinstance(node, ast.stmt) and CELL_STATEMENTS.match(text)


def skipped_cells(node, parent, text):
    """A cell, a half, a side or a condition is forgotten."""
    if _accounts_for_cells(node, text):
        yield f"skip {text}", ast.Pass()
    elif isinstance(node, ast.Tuple | ast.List) and len(node.elts) == 2 and PAIRS.search(text):
        for part, other in zip(node.elts, node.elts[::-1], strict=True):
            yield f"skip {ast.unparse(part)} of {text}", type(node)([other], ast.Load())


def mutants(root, module, steering):
    tree, seen = ast.parse((root / f"constructive/{module}.py").read_text()), Counter()
    parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
    for index, node in enumerate(ast.walk(tree)):
        scopes, outer = [], node
        while outer := parents.get(outer):
            scopes += [outer.name] if isinstance(outer, ast.FunctionDef) else []
        place = f"{module}.{scopes[-1]}" if scopes else module
        if isinstance(node, ast.expr | ast.Expr | ast.Assign | ast.AugAssign) and place not in steering:
            if isinstance(getattr(node, "ctx", None), ast.Store):
                continue
            for kind in (dropped_terms, wrong_roundings, skipped_cells):
                for change, replacement in kind(node, parents[node], ast.unparse(node)):
                    name = f"{place}: {change[:85].strip()}"
                    seen[name] += 1
                    yield Mutant(name + f" #{seen[name]}" * (seen[name] > 1), module, index, replacement)


def write(root, mutant):
    path = root / f"constructive/{mutant.module}.py"
    tree = ast.parse(path.read_text())
    target = list(ast.walk(tree))[mutant.node]

    class Replace(ast.NodeTransformer):
        def visit(self, node):
            return copy.deepcopy(mutant.replacement) if node is target else self.generic_visit(node)

    path.unlink()  # it is a hard link to the unchanged copy
    path.write_text(ast.unparse(Replace().visit(tree)))


class NoShrinking:
    """A pytest plugin: that an example fails is enough."""

    def pytest_collection(self):
        from hypothesis import Phase, settings

        settings.register_profile("mutant", settings(), phases=[Phase.explicit, Phase.generate])
        settings.load_profile("mutant")


def _run_tests(root, module):
    import pytest

    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    os.chdir(root)
    sys.path.insert(0, str(root))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    files = [f"tests/{name}.py" for name in TESTS[module].split()]
    status = pytest.main([*files, "-x", "--tb=no", "--assert=plain", "-p", "no:cacheprovider"], [NoShrinking()])
    imported = Path(sys.modules["constructive"].__file__)
    os._exit(status if imported.is_relative_to(root) else pytest.ExitCode.USAGE_ERROR)


def fate(root, module):
    """What the module's tests make of the code under `root`, in a process of their own."""
    process = multiprocessing.Process(target=_run_tests, args=(root, module))
    with _REAPING:
        process.start()
    multiprocessing.connection.wait([process.sentinel])
    with _REAPING:
        process.join()
    # pytest exits with 2 if the mutant fails on import.
    return "stalled" if process.exitcode < 0 else {0: "survived", 1: "caught", 2: "caught"}[process.exitcode]


def try_mutant(root, mutant):
    with tempfile.TemporaryDirectory() as folder:
        scratch = shutil.copytree(root, Path(folder) / "project", copy_function=os.link)
        write(scratch, mutant)
        return fate(scratch, mutant.module)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=[""], help="try only the mutants whose names contain one of these")
    parser.add_argument("--list", action="store_true", help="name the mutants, and run nothing")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    known = tomllib.loads((ROOT / "campaign/survivors.toml").read_text())
    verdicts = {name: kind for kind in ("sound", "open") for group in known[kind] for name in group["mutants"]}
    os.environ.update(OPENBLAS_NUM_THREADS="1", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    multiprocessing.set_start_method("forkserver")
    multiprocessing.set_forkserver_preload(["pytest", "hypothesis.strategies", "scipy.sparse", "flint", "mpmath"])
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(options.jobs) as pool:
        root = Path(folder)
        for name in ("constructive", "tests"):
            shutil.copytree(ROOT / name, root / name)
        shutil.copy(ROOT / "pyproject.toml", root)
        chosen = [mutant for module in TESTS for mutant in mutants(root, module, known["steering"])]
        chosen = [mutant for mutant in chosen if any(part in mutant.name for part in options.parts)]
        if options.list:
            print(*(mutant.name for mutant in chosen), sep="\n")
            return 0
        for tests, module in {TESTS[mutant.module]: mutant.module for mutant in chosen}.items():
            if fate(root, module) != "survived":
                return f"{tests} fails on the unchanged code"
        counts = Counter()
        for mutant, result in zip(chosen, pool.map(lambda mutant: try_mutant(root, mutant), chosen), strict=True):
            result = verdicts.get(mutant.name, "UNEXPLAINED") if result == "survived" else result
            counts[result] += 1
            print(f"{result:12}{mutant.name}", flush=True)
    print(f"{len(chosen)} mutants:", ", ".join(f"{count} {result}" for result, count in counts.most_common()))
    return bool(counts["UNEXPLAINED"])


if __name__ == "__main__":
    sys.exit(main())
