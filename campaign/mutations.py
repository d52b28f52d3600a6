"""The faults that can be put into a module, found by the structure of its syntax tree.

No rule reads the name of a variable, a parameter or anything private, so renaming cannot lose a mutant. The only
names that the rules know are Python's, NumPy's and those of `Primitives`.
"""

import ast
import copy
import hashlib
from collections import Counter
from typing import NamedTuple

PACKAGE = "constructive"
FUNCTIONS = ast.FunctionDef | ast.Lambda
LIBRARY_OPPOSITES = {"math.ceil": "math.floor", "math.floor": "math.ceil"}


class Primitives(NamedTuple):
    """The project's means of rounding. Functions and constants are given as "folder/module.name"."""

    outward: list[str]  # each turns a computed number into a bound
    opposites: list[list[str]]  # pairs that round down and up
    ends: list[str]  # the two attributes of an interval


class Mutant(NamedTuple):
    module: str
    place: str  # the module, class and function
    tag: str  # tells it from the others in that place, whatever the variables are called
    change: str  # in words
    position: int  # of the changed node, in ast.walk
    replacement: ast.AST
    needs: str  # an import, if the replacement uses a name that the module lacks

    @property
    def key(self):
        return f"{self.place} #{self.tag}"

    @property
    def name(self):
        return f"{self.key}: {self.change}"


class Fault(NamedTuple):
    change: str
    replacement: ast.AST
    needs: str = ""


class Source:
    """A module's syntax tree, and what surrounds each node."""

    def __init__(self, module, text, primitives):
        self.module, self.tree = module, ast.parse(text)
        self.parents = {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}
        self.definitions = definitions(self.tree)
        self.imports = {
            alias.asname or alias.name
            for node in self.tree.body
            if isinstance(node, ast.ImportFrom) and (node.level or node.module.startswith(PACKAGE))
            for alias in node.names
        }
        self.locals = {node: _bound_in(node) for node in ast.walk(self.tree) if isinstance(node, FUNCTIONS)}
        self.ends = dict(zip(primitives.ends, primitives.ends[::-1], strict=True))
        self.opposites = {_last(a): b for pair in primitives.opposites for a, b in (pair, pair[::-1])}
        self.outward = {_last(name) for name in primitives.outward}
        self.outward |= {node.name for node in self.tree.body if self._rounds_its_argument(node)}

    def _rounds_its_argument(self, node):
        if not isinstance(node, ast.FunctionDef) or len(node.args.args) != 1:
            return False
        calls = [call for call in ast.walk(node) if self.called(call) in self.outward]
        return any(ast.unparse(call.args[0]) == node.args.args[0].arg for call in calls)

    def ancestors(self, node):
        """The nodes around this one, from the innermost."""
        while node := self.parents.get(node):
            yield node

    def place(self, node):
        """The module, class and outermost function in which the node lies."""
        place = self.module
        for outer in reversed(list(self.ancestors(node))):
            if isinstance(outer, ast.ClassDef | ast.FunctionDef):
                place += f".{outer.name}"
            if isinstance(outer, ast.FunctionDef):
                break
        return place

    def global_name(self, node):
        """The name, if the node is a constant, function or class of the project."""
        if not isinstance(node, ast.Name) or not (node.id in self.definitions or node.id in self.imports):
            return None
        hidden = any(node.id in self.locals.get(outer, ()) for outer in self.ancestors(node))
        return None if hidden else node.id

    def called(self, node):
        """The name of the project's function or class that the node calls, if it does."""
        return self.global_name(node.func) if isinstance(node, ast.Call) else None

    def is_bookkeeping(self, node):
        """Whether the node is part of an index, a count of turns or a message, and so of no bound."""
        for outer in self.ancestors(node):
            if isinstance(outer, ast.Raise | ast.JoinedStr):
                return True
            if isinstance(outer, ast.Subscript) and node is outer.slice:
                return True
            if isinstance(outer, ast.Call) and ast.unparse(outer.func) in ("range", "np.arange", "np.zeros"):
                return True
            node = outer
        return False


def definitions(scope):
    """The constants, functions and classes that a module or a class defines, by name."""
    found = {}
    for node in scope.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            found[node.name] = node
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            found |= dict.fromkeys(_bound_in(node), node)
    return found


def _bound_in(scope):
    nodes = list(ast.walk(scope))
    stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return stored | {node.arg for node in nodes if isinstance(node, ast.arg)}


def _last(name):
    return name.rpartition(".")[2]


def _expression(text):
    return ast.parse(text, mode="eval").body


def _brief(node):
    return ast.unparse(node)[:36].strip()


def _is(node, *operators):
    return isinstance(node, ast.BinOp) and isinstance(node.op, operators)


def _is_negation(node):
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub)


def _is_literal(node):
    return isinstance(node.operand if _is_negation(node) else node, ast.Constant)


def _factors(node):
    return [*_factors(node.left), *_factors(node.right)] if _is(node, ast.Mult) else [node]


def _involves_a_floor(node, source):
    return any(_is(other, ast.RShift, ast.FloorDiv) for other in (*ast.walk(node), *source.ancestors(node)))


def dropped_terms(node, source):
    """An operand is left out of a sum, or the subtrahend out of a difference."""
    if not _is(node, ast.Add, ast.Sub) or source.is_bookkeeping(node):
        return
    drop_right = True
    drop_left = _is(node, ast.Add) and not _is(node.left, ast.Add, ast.Sub) and not _is_literal(node.left)
    if _is_literal(node.right) and not _involves_a_floor(node, source):
        # Most sums like k + 1 are indices. One that is a step of its own, or an argument, may count roundings.
        user = source.parents[node]
        drop_right = _is(node, ast.Add) and (isinstance(user, ast.stmt) or source.called(user))
        drop_left = False
    if drop_right:
        yield Fault(f"drop {_brief(node.right)} after {_brief(node.left)}", node.left)
    if drop_left:
        yield Fault(f"drop {_brief(node.left)} before {_brief(node.right)}", node.right)


def dropped_factors(node, source):
    """A constant that pads a product is left out, or a product that looks like an error is taken to be zero."""
    if not _is(node, ast.Mult) or source.is_bookkeeping(node):
        return
    if source.global_name(node.right) and not _is_literal(node.left):
        yield Fault(f"drop {ast.unparse(node.right)} from {ast.unparse(node)}", node.left)

    def measures_an_error(factor):
        is_magnitude = isinstance(factor, ast.Call) and ast.unparse(factor.func) in ("abs", "np.abs")
        return is_magnitude or source.global_name(factor) or source.called(factor)

    # An operand of a sum is dropped there.
    if not hasattr(source.parents[node], "op") and any(map(measures_an_error, _factors(node))):
        yield Fault(f"zero {ast.unparse(node)}", ast.BinOp(ast.Constant(0), ast.Mult(), node))


def dropped_arguments(node, source):
    """The last of many arguments of `Class.method(...)` is zero. That is where a constructor takes its error."""
    call = source.parents[node]
    if not isinstance(call, ast.Call) or len(call.args) < 4 or node is not call.args[-1]:
        return
    is_constructor = isinstance(call.func, ast.Attribute) and source.global_name(call.func.value)
    if is_constructor and isinstance(node, ast.Name | ast.Attribute):
        yield Fault(f"zero {ast.unparse(node)}", ast.Constant(0.0))


def wrong_roundings(node, source):
    """A result is rounded to nearest, or the other way."""
    if source.called(node) in source.outward:
        yield Fault(f"unround {ast.unparse(node)}", node.args[0])
    elif (name := source.global_name(node)) in source.opposites:
        module, _, opposite = source.opposites[name].rpartition(".")
        is_known = opposite in source.definitions or opposite in source.imports
        needs = "" if is_known else f"from {PACKAGE}.{module.replace('/', '.')} import {opposite}"
        yield Fault(f"flip {name} in {ast.unparse(source.parents[node])}", _expression(opposite), needs)
    elif isinstance(node, ast.Attribute) and (name := ast.unparse(node)) in LIBRARY_OPPOSITES:
        yield Fault(f"flip {name} in {ast.unparse(source.parents[node])}", _expression(LIBRARY_OPPOSITES[name]))
    elif isinstance(node, ast.Attribute) and node.attr in source.ends:
        change = f"take the other end for {ast.unparse(node)} in {ast.unparse(source.parents[node])}"
        yield Fault(change, ast.Attribute(node.value, source.ends[node.attr], ast.Load()))


def wrong_ceilings(node, source):
    """A ceiling that is written as −floor(−x) becomes a floor."""
    if not _is_negation(node):
        return
    floor = copy.copy(node.operand)
    if _is(floor, ast.RShift, ast.FloorDiv):
        floor.left = ast.UnaryOp(ast.USub(), floor.left)
    elif source.called(floor) and floor.args:
        floor.args = [ast.UnaryOp(ast.USub(), floor.args[0]), *floor.args[1:]]
    else:
        return
    yield Fault(f"flip {ast.unparse(node)}", floor)


def skipped_statements(node, source):
    """A statement that works by its effect is left out: a call, a yield, an update or a store."""
    if isinstance(node, ast.Expr):
        has_effect = isinstance(node.value, ast.Call | ast.Yield | ast.YieldFrom)
    elif isinstance(node, ast.Assign):
        # Without a constructor's store the attribute would not exist, and that needs no test.
        in_constructor = source.place(node).endswith(("__init__", "__post_init__"))
        target = node.targets[0]
        has_effect = isinstance(target, ast.Subscript) or (isinstance(target, ast.Attribute) and not in_constructor)
    else:
        has_effect = isinstance(node, ast.AugAssign)
    if has_effect:
        yield Fault(f"skip {ast.unparse(node)}", ast.Pass())


def skipped_members(node, source):
    """One of two halves, sides or lists of cells is forgotten."""
    if not isinstance(node, ast.Tuple | ast.List) or len(node.elts) != 2 or source.is_bookkeeping(node):
        return
    user, *around = (outer for outer in source.ancestors(node) if not isinstance(outer, ast.IfExp))
    # If the results are unpacked, a missing one is an error that needs no test.
    is_unpacked = len(around) > 1 and isinstance(around[1], ast.Assign) and isinstance(around[1].targets[0], ast.Tuple)
    is_looped_over = isinstance(user, ast.For) or (isinstance(user, ast.comprehension) and not is_unpacked)
    is_returned_list = isinstance(node, ast.List) and isinstance(user, ast.Return)
    is_joined_list = isinstance(node, ast.List) and isinstance(node.elts[1], ast.Starred)
    holds_signs = {ast.unparse(member) for member in node.elts} == {"-1", "1"}
    holds_slices = all(isinstance(getattr(member, "slice", None), ast.Slice) for member in node.elts)
    holds_slices &= not isinstance(user, ast.Assign)
    if is_looped_over or is_returned_list or is_joined_list or holds_signs or holds_slices:
        for member, other in (node.elts, node.elts[::-1]):
            yield Fault(f"skip {_brief(member)} of {ast.unparse(node)}", type(node)([other], ast.Load()))


def dropped_refusals(node, source):
    """What should be refused is accepted: an `if` that ends by raising, or by returning a message, is never taken."""
    if _is_refusal(node):
        yield Fault(f"accept {ast.unparse(node.test)}", ast.If(ast.Constant(False), node.body, node.orelse))


def _is_refusal(node):
    if not isinstance(node, ast.If):
        return False
    last = node.body[-1]
    returned = last.value if isinstance(last, ast.Return) else None
    is_message = isinstance(returned, ast.JoinedStr) or isinstance(getattr(returned, "value", None), str)
    return is_message or isinstance(last, ast.Raise)


def dropped_conditions(node, source):
    """One of the conditions that `and` joins is left out. A refusal is spared, as it would only refuse more."""
    if not (isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And)) or _is_refusal(source.parents[node]):
        return
    for condition in node.values:
        others = [other for other in node.values if other is not condition]
        rest = ast.BoolOp(ast.And(), others) if len(others) > 1 else others[0]
        yield Fault(f"ignore {_brief(condition)} in {ast.unparse(node)}", rest)


def wrong_signs(node, source):
    """A negation is left out, or a quotient is turned upside down."""
    if source.is_bookkeeping(node):
        return
    if _is_negation(node):
        yield Fault(f"unsign {_brief(node)} in {ast.unparse(source.parents[node])}", node.operand)
    elif _is(node, ast.Div):
        yield Fault(f"invert {ast.unparse(node)}", ast.BinOp(node.right, ast.Div(), node.left))


RULES = [
    dropped_terms,
    dropped_factors,
    dropped_arguments,
    wrong_roundings,
    wrong_ceilings,
    skipped_statements,
    skipped_members,
]
# These suit code that reads or rewrites formulas. They apply only where a record asks for them by name.
FURTHER_RULES = {rule.__name__: rule for rule in (dropped_refusals, dropped_conditions, wrong_signs)}


def _shape(node, source):
    """The expression around the node with its names left out, and where in it the node is."""
    whole = node
    for outer in source.ancestors(node):
        if isinstance(outer, ast.stmt | ast.Dict | ast.Lambda):
            break
        whole = outer
    parts = list(ast.walk(whole))
    kinds = [type(part).__name__ for part in parts]
    numbers = [part.value for part in parts if isinstance(part, ast.Constant) and not isinstance(part.value, str)]
    ends = [part.attr == min(source.ends) for part in parts if getattr(part, "attr", None) in source.ends]
    return kinds, numbers, ends, parts.index(node)


def mutants(module, text, primitives, further_rules=()):
    """Every mutant of the module with this text, from top to bottom."""
    source, seen = Source(module, text, primitives), Counter()
    rules = [*RULES, *(FURTHER_RULES[name] for name in further_rules)]
    nodes = [(position, node) for position, node in enumerate(ast.walk(source.tree)) if _may_change(node)]
    for position, node in sorted(nodes, key=lambda pair: (pair[1].lineno, pair[1].col_offset)):
        faults = [fault for rule in rules for fault in rule(node, source)]
        for number, (change, replacement, needs) in enumerate(faults):
            place = source.place(node)
            digest = hashlib.sha256(repr((_shape(node, source), number)).encode()).hexdigest()[:5]
            seen[place, digest] += 1
            tag = digest if seen[place, digest] == 1 else f"{digest}-{seen[place, digest]}"
            yield Mutant(module, place, tag, change.partition("\n")[0][:85].strip(), position, replacement, needs)


def _may_change(node):
    return isinstance(node, ast.expr | ast.stmt) and not isinstance(getattr(node, "ctx", None), ast.Store)


def mutated(text, mutant):
    """The module's text with the mutant's fault in it."""
    tree = ast.parse(text)
    target = list(ast.walk(tree))[mutant.position]

    class Replace(ast.NodeTransformer):
        def visit(self, node):
            return mutant.replacement if node is target else self.generic_visit(node)

    Replace().visit(tree)
    # The docstring and the imports, of which `__future__` must be the first, stay in front.
    start = next(i for i, node in enumerate(tree.body) if not isinstance(node, ast.Expr | ast.Import | ast.ImportFrom))
    tree.body[start:start] = ast.parse(mutant.needs).body
    return ast.unparse(tree)
