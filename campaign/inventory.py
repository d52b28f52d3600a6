"""Which code is trusted, its mutants and its tests, and whether the campaign's records still describe it."""

import ast
import json
import re
import tomllib

from mutations import PACKAGE, Primitives, definitions, mutants

RECORDS = "campaign/records"
VERDICTS = ("sound", "open")
_ENTRY = re.compile(r'"(\S+ #[\w-]+): .*"')  # a survivor's name; the group is its key
_COUNTS = re.compile(r'^\[counts\]\n(".*\n)*', re.MULTILINE)


def record_names(root):
    return sorted(path.stem for path in (root / RECORDS).glob("*.toml"))


class Inventory:
    """The project under `root`, as the record of this name sees it."""

    def __init__(self, root, name):
        self.root, self.file = root, root / RECORDS / f"{name}.toml"
        self.settings = tomllib.loads(self.file.read_text("utf-8"))
        self.counts = self.settings["counts"]
        self.primitives = Primitives(**self.settings["primitives"])
        self.further_rules = self.settings.get("further_rules", {})
        self.verdicts = {
            entry.partition(": ")[0]: verdict
            for verdict in VERDICTS
            for group in self.settings.get(verdict, [])
            for entry in group["mutants"]
        }
        self.mutants = {
            module: [
                mutant
                for mutant in mutants(module, self.path(module).read_text("utf-8"), self.primitives, self.rules(module))
                if not {module, mutant.place} & self.settings["exempt"].keys()
            ]
            for part in self.settings["trusted"]
            for module in self.modules(part)
        }

    def path(self, module):
        return self.root / PACKAGE / f"{module}.py"

    def modules(self, part):
        """The module of this name, or all those in the folder of this name."""
        package = self.root / PACKAGE
        paths = [*package.glob(f"{part}.py"), *package.glob(f"{part}/**/*.py")]
        return sorted(path.relative_to(package).with_suffix("").as_posix() for path in paths)

    def rules(self, module):
        """The names of the further rules that apply to the module."""
        return [rule for rule, parts in self.further_rules.items() if any(module in self.modules(p) for p in parts)]

    def matching(self, parts):
        """The mutants whose names contain one of these."""
        return [m for found in self.mutants.values() for m in found if any(part in m.name for part in parts)]

    def tests(self, module):
        """The test files that should notice a fault in the module."""
        folder, slash, name = module.rpartition("/")
        names = [f"{folder}{slash}test_{name}"]
        for part, more in self.settings["tests"].items():
            names += more if module in self.modules(part) else []
        return [f"tests/{name}.py" for name in dict.fromkeys(names) if (self.root / f"tests/{name}.py").exists()]

    def defines(self, place):
        """Whether there is such a thing as "folder/module.Class.method"."""
        module, *names = place.split(".")
        if not self.path(module).exists():
            return False
        scope = ast.parse(self.path(module).read_text("utf-8"))
        for name in names:
            scope = definitions(scope).get(name)
            if scope is None:
                return False
        return True

    def missing_names(self):
        """A complaint for each name in the record that stands for nothing. Mutants would be lost unnoticed."""
        with_further_rules = [part for parts in self.further_rules.values() for part in parts]
        for part in (*self.settings["trusted"], *self.settings["tests"], *with_further_rules):
            if not self.modules(part):
                yield f"{self.file.name} names {part}, which is neither a module nor a folder"
        for name in sorted({name for names in self.settings["tests"].values() for name in names}):
            if not (self.root / f"tests/{name}.py").exists():
                yield f"{self.file.name} names tests/{name}.py, which does not exist"
        paired = [name for pair in self.primitives.opposites for name in pair]
        for place in dict.fromkeys([*self.settings["exempt"], *self.primitives.outward, *paired]):
            if not self.defines(place):
                yield f"{self.file.name} names {place}, which does not exist"
        trees = [ast.parse(self.path(module).read_text("utf-8")) for module in self.mutants]
        attributes = {node.attr for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
        for end in self.primitives.ends:
            if end not in attributes:
                yield f"{self.file.name} names the attribute {end}, which no trusted code uses"

    def complaints(self):
        """All the ways in which the records and the code disagree."""
        yield from self.missing_names()
        for module, found in self.mutants.items():
            if module not in self.counts:
                yield f"{module} is trusted, but missing from [counts]"
            elif len(found) < self.counts[module]:
                yield f"the mutants of {module} fell from {self.counts[module]} to {len(found)}"
            if found and not self.tests(module):
                yield f"{module} has no tests: add a file of its name, or name one in [tests]"
        for module in sorted(self.counts.keys() - self.mutants.keys()):
            yield f"{self.file.name} names {module}, which is not a trusted module"
        keys = {mutant.key for found in self.mutants.values() for mutant in found}
        for key in sorted(self.verdicts.keys() - keys):
            yield f"{self.file.name} names {key}, which is not a mutant"

    def record(self):
        """Write today's counts, and today's words for each survivor."""
        counts = "".join(f'"{module}" = {len(found)}\n' for module, found in self.mutants.items())
        names = {m.key: json.dumps(m.name, ensure_ascii=False) for found in self.mutants.values() for m in found}
        text = _COUNTS.sub(f"[counts]\n{counts}", self.file.read_text("utf-8"))
        self.file.write_text(_ENTRY.sub(lambda old: names.get(old[1], old[0]), text), "utf-8")
