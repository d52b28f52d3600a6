"""What is done with a certificate: files, models, plots and evaluation."""

import functools
import importlib.util
import json
import os
from pathlib import Path

import numpy as np

import constructive as cn
from constructive import exchange, plot
from rows.examples import ACTIVATIONS, CURVE, LINE, PLANE, SURFACE, certificate, forward, in_numpy, points_in, sizes
from rows.timing import proved, row


def files():
    for size, cert in sizes():
        network = cert.network
        arrays = {name: getattr(network, name) for name in ("weights", "biases", "coefficients", "offset")}

        def dump(arrays=arrays):
            with open("plain.json", "w") as file:
                file.write(json.dumps({name: array.tolist() for name, array in arrays.items()}))
                file.flush()
                os.fsync(file.fileno())

        def read():
            return [np.array(value) for value in json.loads(Path("plain.json").read_text()).values()]

        row(f"`save`, {size}", functools.partial(cert.save, "cert.json"), "`json` and `fsync`", dump)
        row(f"`load`, {size}", lambda: cn.load("cert.json"), "`json`", read)
        verify = proved(cn.verify, CURVE, cert, cert.eps)
        for suffix in [".c", ".py", ".onnx", ".tex", ".v"][: 5 if network.neurons <= 500 else 4]:
            export = functools.partial(cert.export, f"net{suffix}")
            row(f"`export`, {suffix}, {size}", export, "Our `verify`", verify, ["onnx"] * (suffix == ".onnx"))
        np.savez("net.npz", **arrays)
        row(f"`from_npz`, {size}", lambda: exchange.from_npz("net.npz"), "`np.load`", lambda: dict(np.load("net.npz")))
        session = functools.partial(importlib.import_module, "onnxruntime")
        theirs = "An onnxruntime session", lambda session=session: session().InferenceSession("net.onnx")
        row(f"`from_onnx`, {size}", lambda: exchange.from_onnx("net.onnx"), *theirs, ["onnx", "onnxruntime"])


def models():
    from sklearn.neural_network import MLPRegressor

    points = points_in(PLANE, 50)
    for units in (10, 10_000):
        model = MLPRegressor(hidden_layer_sizes=units, activation="tanh", max_iter=1).fit(points, points[:, 0])
        row(f"`from_sklearn`, {units:,} neurons", functools.partial(exchange.from_sklearn, model))
    for size, cert in sizes():
        module = functools.cache(functools.partial(exchange.to_torch, cert))
        verify = "Our `verify`", proved(cn.verify, CURVE, cert, cert.eps)
        row(f"`to_torch`, {size}", functools.partial(exchange.to_torch, cert), *verify, ["torch"])
        row(f"`from_torch`, {size}", lambda module=module: exchange.from_torch(module()), needs=["torch"])


def plots():
    from matplotlib.figure import Figure

    def by_hand(cert, domain):
        axes = [np.linspace(*ends, 2000 if len(domain) == 1 else 200) for ends in domain.values()]
        grid = np.stack(np.meshgrid(*axes), axis=-1)
        points, figure = grid.reshape(-1, len(domain)), Figure(layout="constrained")
        f, g = in_numpy(cert.function, domain)(points), forward(cert.network, points)
        for panel, values in zip(figure.subplots(3), (f, g, g - f), strict=True):
            if len(domain) == 1:
                panel.plot(points, values)
            else:
                figure.colorbar(panel.imshow(values.reshape(grid.shape[:2])))
        figure.savefig("plain.png")

    surface = cn.approximate(SURFACE, 1e-3, PLANE)
    for size, cert in [*sizes(), ("2 variables", surface)]:
        theirs = functools.partial(by_hand, cert, PLANE if cert is surface else LINE)
        row(f"`plot`, {size}", functools.partial(plot.save, cert, "plot.png"), "Matplotlib, no proof", theirs)


def evaluate():
    small, large = certificate("small"), certificate("large")
    jobs = [(small, LINE, 1), (small, LINE, 10**7), (large, LINE, 1), (large, LINE, 10**3)]
    jobs += [(cn.approximate(CURVE, 1e-2, LINE, activation=name), LINE, 10**6) for name in list(ACTIVATIONS)[1:]]
    jobs += [(cn.approximate(SURFACE, 1e-2, PLANE, method="rbf"), PLANE, 10**6)]
    jobs += [(cn.approximate(SURFACE, 1e-2, PLANE, where="x^2 + y^2 <= 2"), PLANE, count) for count in (1, 10**6)]
    for cert, domain, count in jobs:
        network, points = cert.network, points_in(domain, count)
        kind = getattr(network, "activation", "Gaussian") + ", `where`" * bool(cert.domain.where)
        size = f"{kind}, {network.neurons:,} neurons, {count:,} point{'s' * (count > 1)}"
        numpy = "NumPy", functools.partial(forward, network, points)
        row(f"`cert(x)`, {size}", functools.partial(cert, points), *numpy)
        if domain is LINE and kind == "logistic":
            row(f"`network(x)`, {size}", functools.partial(network, points), *numpy)
