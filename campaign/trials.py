"""Run tests against mutants, cheaply. Needs a Unix.

The tests first run once on the unchanged code, which shows what each one calls and how long it takes. A mutant then
meets only the tests that call its function, and the first failure ends its trial. Every trial is forked from a
process that has the libraries loaded, but nothing of the project.
"""

import compileall
import contextlib
import functools
import gc
import importlib.util
import multiprocessing
import os
import resource
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import Phase, settings
from mutations import PACKAGE, mutated

FORK = multiprocessing.get_context("fork")
MEMORY = 4 << 30
# A test has stalled once it has used so many times its usual processor time, and so many seconds more.
SLOWDOWN, SPARE_SECONDS = 5, 2
IMPORT_SECONDS = 20


class Test(NamedTuple):
    """What a test does on the unchanged code."""

    name: str
    seconds: float
    places: set[str]  # the functions that it calls, named as in `Mutant.place`
    libraries: list[str]  # the modules that it leaves loaded, but for the project's


def _in_child(function, *args):
    """The function's result in a forked process, or None if a signal ended that process."""
    receiver, sender = FORK.Pipe(duplex=False)

    def work():
        os.setpgid(0, 0)
        sender.send(function(*args))
        os._exit(0)  # A broken test may have left threads that never end.

    with receiver:
        with sender:
            process = FORK.Process(target=work)
            process.start()
        # A test's own children may keep the pipe open, so its end is no sign that the process has died.
        while process.is_alive() and not receiver.poll(0.1):
            pass
        try:
            result = receiver.recv() if receiver.poll() else None
        except EOFError:
            result = None
    process.join()
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)  # These are the workers that its tests left behind.
    if process.exitcode > 0:
        raise RuntimeError("a trial broke down; its traceback is above")
    return result


def _allow(seconds):
    """End this process after so much more processor time, or after ten times as long on the clock if it waits."""
    signal.setitimer(signal.ITIMER_PROF, seconds)
    signal.setitimer(signal.ITIMER_REAL, 10 * seconds)


class _Plugin:
    """Takes the place of pytest's loop over the tests."""

    def run(self, root, files):
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
        os.chdir(root)
        sys.path.insert(0, str(root))
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not Path(importlib.util.find_spec(PACKAGE).origin).is_relative_to(root):
            raise RuntimeError("the tests would import the project itself, not its scratch copy")
        self.root, self.failed = root, False
        status = pytest.main([*files, "-q", "--tb=no", "--assert=plain", "-p", "no:cacheprovider"], [self])
        if status in (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR) and not self.failed:
            raise RuntimeError(f"pytest could not run {' '.join(files)}: {status!r}")
        return self.result

    def pytest_collection(self):
        # That an example fails is enough, so it is not shrunk.
        settings.register_profile("mutant", settings(), phases=[Phase.explicit, Phase.generate])
        settings.load_profile("mutant")

    def pytest_collectreport(self, report):
        self.failed |= report.failed

    def pytest_runtest_logreport(self, report):
        self.failed |= report.failed

    def passes(self, item):
        item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        return not self.failed


class _Survey(_Plugin):
    """Gives a `Test` for each test of one file."""

    def __call__(self, root, file):
        self.called = set()
        sys.settrace(self._note)  # What runs on import counts for every test.
        threading.settrace(self._note)
        tests = self.run(root, [file])
        if self.failed or not tests or None in tests:
            raise RuntimeError(f"{file} fails on the unchanged code")
        return tests

    def _note(self, frame, event, argument):
        self.called.add((frame.f_code.co_filename, frame.f_code.co_qualname))

    def pytest_runtestloop(self, session):
        # Each test has a process of its own, or a cache that an earlier one filled would hide its calls.
        self.result = [_in_child(self._watch, item) for item in session.items]
        return True

    def _watch(self, item):
        start = time.process_time()
        if not self.passes(item):
            return None
        seconds = time.process_time() - start
        sys.settrace(None)
        package = f"{self.root / PACKAGE}/"
        places = {
            f"{file.removeprefix(package).removesuffix('.py')}.{function.partition('.<')[0]}"
            for file, function in self.called
            if file.startswith(package)
        }
        specs = {name: getattr(module, "__spec__", None) for name, module in list(sys.modules.items())}
        origins = {name: spec.origin for name, spec in specs.items() if spec and spec.name == name and spec.origin}
        libraries = [name for name, origin in origins.items() if not origin.startswith(str(self.root))]
        return Test(item.nodeid, seconds, places, libraries)


class _Trial(_Plugin):
    """Gives "survived", or "caught" and the first of these tests to fail."""

    def __call__(self, root, tests):
        self.tests, self.result = tests, ("caught", None)  # It stays so if the mutant fails on import.
        _allow(IMPORT_SECONDS)
        return self.run(root, list(dict.fromkeys(test.name.partition("::")[0] for test in tests)))

    def pytest_runtestloop(self, session):
        if self.failed:
            return True
        items = {item.nodeid: item for item in session.items}
        for test in self.tests:
            _allow(SLOWDOWN * test.seconds + SPARE_SECONDS)
            # A mutant of a table can change the names of the cases that are made from it.
            if test.name in items and not self.passes(items[test.name]):
                self.result = "caught", test.name
                return True
        self.result = "survived", None
        return True


def _survey(root, file):
    return _in_child(_Survey(), root, file)


def _likely_first(tests):
    """The tests in an order that gives each test function about the same time, its quickest cases first."""
    spent, due = Counter(), {}
    for test in sorted(tests, key=lambda test: test.seconds):
        function = test.name.partition("[")[0]
        spent[function] += test.seconds
        due[test.name] = spent[function]
    return sorted(tests, key=lambda test: due[test.name])


def _try_place(root, mutants, tests):
    """The fate of each mutant of one function."""
    path = Path(PACKAGE, f"{mutants[0].module}.py")
    original, fates = (root / path).read_text("utf-8"), []
    with tempfile.TemporaryDirectory() as folder:
        scratch = shutil.copytree(root, Path(folder).resolve() / "project", copy_function=os.link)
        for mutant in mutants:
            # The file is a hard link to the unchanged copy, and bytecode would outlive a change within the second.
            Path(importlib.util.cache_from_source(scratch / path)).unlink(missing_ok=True)
            (scratch / path).unlink()
            (scratch / path).write_text(mutated(original, mutant), "utf-8")
            fate, killer = _in_child(_Trial(), scratch, tests) or ("stalled", None)
            tests = sorted(tests, key=lambda test: test.name != killer)
            fates.append((mutant, fate))
    return fates


def fates(project, mutants, files_of, jobs):
    """Yield each mutant with "caught", "stalled" or "survived". `files_of` gives a module's test files."""
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    by_place = defaultdict(list)
    for mutant in mutants:
        by_place[mutant.module, mutant.place].append(mutant)
    files = {module: files_of(module) for module in {mutant.module for mutant in mutants}}
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        for name in (PACKAGE, "tests", "docs"):
            shutil.copytree(project / name, root / name, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(project / "pyproject.toml", root)
        # Where Python is told to write no bytecode, each trial would otherwise compile the whole project.
        compileall.compile_dir(root / PACKAGE, quiet=1)
        every_file = sorted(set().union(*files.values()))
        with ProcessPoolExecutor(jobs, FORK) as pool:
            surveys = dict(zip(every_file, pool.map(functools.partial(_survey, root), every_file), strict=True))
        for name in dict.fromkeys(name for tests in surveys.values() for test in tests for name in test.libraries):
            importlib.import_module(name)
        gc.freeze()  # Otherwise each child's collector would copy the libraries' memory.

        def tests_of(module, place):
            tests = [test for file in files[module] for test in surveys[file]]
            # No test calls a constant, and a function may be called only in a worker, where it goes unseen.
            calling = [test for test in tests if place in test.places] or tests
            return [test._replace(places=set(), libraries=[]) for test in _likely_first(calling)]

        with ProcessPoolExecutor(jobs, FORK) as pool:
            groups = pool.map(functools.partial(_try_place, root), by_place.values(), [tests_of(*k) for k in by_place])
            for group in groups:
                yield from group
