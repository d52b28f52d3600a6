"""Proofs and checks on other workers: pools, and a Dask cluster that the tests start on loopback."""

import concurrent.futures
import contextlib
import json
import multiprocessing
import os
import re
import signal
import socket
import subprocess
import sys
import time
from fractions import Fraction

import numpy as np
import pytest

import constructive as cn
from constructive import prover
from constructive.claims.claim import Approximation
from constructive.claims.problem import Problem
from constructive.cli import main, options
from constructive.runtime.budget import Deadline, listening
from constructive.runtime.pool import cores

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")

ZERO = cn.Network([[0, 0]], [0], [0])
SPIKE = " + exp(-1e12*((x - 0.7312)^2 + (y - 0.9173)^2))*3"


def wave(frequency):
    """It is 1, which takes more cells to see the higher the frequency is."""
    return f"sin({frequency}*x*y)^2 + cos({frequency}*x*y)^2"


def claim(function):
    return cn.Certificate(Approximation(Problem.of(function), ZERO, (Fraction(2),), (1.001,), "exact"))


def prove_wave(executor):
    wanted = claim(wave(200)).claim
    return prover.prove(wanted.problem.domain, wanted.inequalities, Deadline(), executor=executor)


def wait_until(holds):
    deadline = Deadline.after(30)
    while not holds():
        deadline.enforce()
        time.sleep(0.02)


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **local) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def killing_a_busy_worker(client, killed, shares):
    def listener(stage, done):
        shares.append(done)
        # Whether a worker is caught busy depends on timing, so near the end any will do.
        busy = [address for address, tasks in client.processing().items() if tasks or (done or 0) > 0.9]
        if busy and done and not killed:
            killed.append(client.run(os.getpid, workers=busy[:1])[busy[0]])
            os.kill(killed[0], signal.SIGKILL)

    return listening(listener)


@pytest.mark.parametrize("kind", ["threads", "processes"])
def test_a_pool_gives_the_same_verdicts(kind):
    spawn = multiprocessing.get_context("spawn")
    futures = concurrent.futures
    with futures.ThreadPoolExecutor(2) if kind == "threads" else futures.ProcessPoolExecutor(2, spawn) as pool:
        assert cn.approximate("x*y", 0.05, executor=pool).check(executor=pool).status == "proved"
        assert cn.verify(wave(30), ZERO, 1.001, executor=pool).status == "proved"
        assert cn.verify(wave(30) + SPIKE, ZERO, 1.001, executor=pool).status == "refuted"
        assert claim(wave(3) + SPIKE).check(executor=pool).status == "refuted"


def test_a_worker_killed_in_mid_proof_changes_neither_verdict_nor_coverage(client, monkeypatch):
    monkeypatch.setattr("constructive.prover.driver._QUOTA", 0.01)  # many tasks, so that one is caught under way
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        calm = prove_wave(pool)
    with killing_a_busy_worker(client, killed := [], []):
        shaken = prove_wave(client.get_executor(pure=False))
    assert killed and shaken.outcome.status == "proved"
    assert (shaken.outcome, shaken.grid.splits()) == (calm.outcome, calm.grid.splits())
    assert np.prod(shaken.grid.high - shaken.grid.low, axis=1).sum() == pytest.approx(1, abs=1e-12)


def test_a_worker_killed_in_mid_check_leaves_no_hole(client):
    killed, shares = [], []
    with killing_a_busy_worker(client, killed, shares):
        verdict = claim(wave(30)).check(executor=client.get_executor(pure=False))
    assert killed and verdict.status == "proved"
    assert shares[-1] == pytest.approx(1, abs=1e-12)


def test_the_rest_is_done_locally_if_the_cluster_is_lost(client):
    with options.cluster(client.scheduler.address) as executor:
        assert cn.verify(wave(3), ZERO, 1.001, executor=executor).status == "proved"
    assert cn.verify(wave(3), ZERO, 1.001, executor=executor).status == "proved"


def test_the_commands_use_the_scheduler(client, tmp_path, capsys):
    path, address = str(tmp_path / "out.json"), client.scheduler.address
    for words in (
        ["build", "x*y", "--eps", "0.05", "-o", path],
        ["check", path],
        ["verify", "x*y", "--network", path, "--eps", "0.05"],
    ):
        before = client.cluster.scheduler.n_tasks
        with pytest.raises(SystemExit) as stop:
            main([*words, "--scheduler", address, "--json"])
        assert (stop.value.code, json.loads(capsys.readouterr().out)["status"]) == (0, "proved")
        assert client.cluster.scheduler.n_tasks > before


def test_a_scheduler_that_is_not_there_is_bad_input(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(options, "_CONNECTING", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(cn.InputError, match="cannot reach"), options.cluster(address):
            pass


def long_check(folder, *words):
    claim(wave(5000)).save(folder / "long.json")
    command = [sys.executable, "-m", "constructive", "check", folder / "long.json", "--timeout", "100", *words]
    # A job in the background inherits a SIGINT that is ignored.
    return subprocess.Popen(
        command,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def press_ctrl_c(process):
    os.killpg(process.pid, signal.SIGINT)
    _, errors = process.communicate(timeout=60)
    # loky's tracker is a process of its own, which may warn of a semaphore that was given back as Python ended.
    ours = re.sub(rb".*resource_tracker\.py:\d+: UserWarning.*\n.*", b"", errors)
    assert (process.returncode, ours.strip()) == (130, b"")


def test_ctrl_c_withdraws_every_task_from_the_cluster(client, tmp_path):
    wait_until(lambda: not client.cluster.scheduler.tasks)
    with long_check(tmp_path, "--scheduler", client.scheduler.address) as process:
        wait_until(lambda: client.cluster.scheduler.tasks)
        press_ctrl_c(process)
    wait_until(lambda: not client.cluster.scheduler.tasks)


@pytest.mark.skipif(cores() == 1, reason="one core has no workers")
def test_ctrl_c_stops_the_checkers_own_workers(tmp_path):
    psutil = pytest.importorskip("psutil")
    with long_check(tmp_path) as process:
        family = psutil.Process(process.pid).children
        wait_until(lambda: any(child.cpu_times().user > 0.6 for child in family()))
        workers = family()
        press_ctrl_c(process)

    def has_ended(worker):
        with contextlib.suppress(psutil.NoSuchProcess):
            return worker.status() == psutil.STATUS_ZOMBIE
        return True

    wait_until(lambda: all(map(has_ended, workers)))
