import numpy as np
import pytest

from constructive.claims.domain import Domain
from constructive.claims.network import Network
from constructive.errors import InputError
from constructive.exchange import ImportedNetwork, from_onnx, from_sklearn, from_torch

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def nn():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    return torch.nn


def output(model, points):
    import torch

    return model.double()(torch.tensor(points)).detach().numpy()


@pytest.mark.parametrize(
    "name", ["Sigmoid", "Tanh", "ReLU", "ReLU6", "Hardtanh", "LeakyReLU", "ELU", "Softsign", "SiLU", "GELU"]
)
def test_torch_activations(name, nn, points):
    model = nn.Sequential(
        nn.Linear(2, 5), nn.Sequential(getattr(nn, name)(), nn.Dropout()), nn.Linear(5, 3, bias=False)
    )
    network = from_torch(model.eval())
    assert type(network) is Network
    np.testing.assert_allclose(network(20 * points), output(model, 20 * points), atol=1e-13)


@pytest.mark.parametrize(
    ("name", "setting", "value"),
    [
        *((name, "min_val", -0.25) for name in ("ReLU6", "Hardtanh")),
        *((name, "max_val", np.float32(0.3)) for name in ("ReLU6", "Hardtanh")),
        ("LeakyReLU", "negative_slope", 3),
        ("ELU", "alpha", -0.5),
        ("GELU", "approximate", "tanh"),
    ],
)
def test_a_setting_that_was_changed_afterwards_is_read(name, setting, value, nn, points):
    model = nn.Sequential(nn.Linear(2, 5), getattr(nn, name)(), nn.Linear(5, 3))
    setattr(model[1], setting, value)
    np.testing.assert_allclose(from_torch(model)(20 * points), output(model, 20 * points), atol=1e-13)


def test_weights_of_a_tensor_subclass_are_refused(nn):
    import torch

    class Quantised(torch.Tensor):
        pass

    model = nn.Sequential(nn.Linear(2, 2), nn.Tanh())
    model[0].weight = nn.Parameter(torch.ones(2, 2).as_subclass(Quantised))
    with pytest.raises(InputError, match="Quantised"):
        from_torch(model)


def test_torch_refusals_name_the_layer(nn):
    class Odd(nn.Linear):
        def forward(self, x):
            return -super().forward(x)

    hooked = nn.Linear(2, 2)
    hooked.register_forward_hook(lambda *args: -args[2])
    for layer in (Odd(2, 2), hooked, nn.Tanh(), nn.Dropout(), nn.Softmax(1), nn.Linear(3, 1)):
        with pytest.raises(InputError, match="layer 2"):
            from_torch(nn.Sequential(nn.Linear(2, 2), nn.Tanh(), layer))


@pytest.mark.parametrize("dynamo", [False, True])
def test_files_of_torch_onnx(dynamo, nn, points, tmp_path):
    pytest.importorskip("onnxscript")
    import torch

    model = nn.Sequential(nn.Linear(2, 5), nn.Sigmoid(), nn.Linear(5, 1, bias=False), nn.Flatten(0)).eval()
    torch.onnx.export(model, (torch.zeros(5, 2),), tmp_path / "net.onnx", dynamo=dynamo, external_data=False)
    assert from_onnx(tmp_path / "net.onnx") == from_torch(model[:3])


def test_a_module_that_works_out_its_shapes(nn, tmp_path):
    pytest.importorskip("onnx")
    import torch

    class Viewing(nn.Sequential):
        def forward(self, x):
            return super().forward(x.view(x.size(0), -1)).squeeze(-1)

    layers = nn.Linear(1, 5), nn.Tanh(), nn.Linear(5, 1)
    options = {"dynamo": False, "input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}}
    torch.onnx.export(Viewing(*layers), (torch.zeros(3),), tmp_path / "net.onnx", **options)
    assert from_onnx(tmp_path / "net.onnx") == from_torch(nn.Sequential(*layers))


@pytest.fixture
def trained(points):
    pytest.importorskip("sklearn")
    from sklearn import neural_network, pipeline, preprocessing

    def trained(scaler=None, outputs=1, wrap=lambda model: model, settings=(), **options):
        model = neural_network.MLPRegressor(**{"hidden_layer_sizes": 4, "max_iter": 3, "random_state": 0} | options)
        if scaler:
            model = pipeline.make_pipeline(getattr(preprocessing, scaler)(**dict(settings)), model)
        return wrap(model).fit(3 * points + 1, 7 * points[:, :outputs].squeeze() + 2)

    return trained


SCALERS = ["StandardScaler", "MinMaxScaler", "RobustScaler", "MaxAbsScaler"]


@pytest.mark.parametrize("scaler", [None, *SCALERS])
@pytest.mark.parametrize(("outputs", "activation"), [(1, "logistic"), (2, "relu")])
def test_sklearn_models_and_their_onnx_files(scaler, outputs, activation, trained, points):
    model = trained(scaler, outputs, activation=activation)
    network = from_sklearn(model)
    assert type(network) is (ImportedNetwork if scaler else Network)
    np.testing.assert_allclose(network(points), model.predict(points), atol=1e-14)
    skl2onnx = pytest.importorskip("skl2onnx")
    for kind in (np.float32, np.float64):
        network = from_onnx(skl2onnx.to_onnx(model, points[:1].astype(kind)))
        np.testing.assert_allclose(network(points), model.predict(points), atol=30 * np.finfo(kind).eps)


@pytest.mark.parametrize("off", ["with_mean", "with_std"])
def test_a_scaler_with_a_part_switched_off(off, trained, points):
    model = trained("StandardScaler", settings={off: False})
    np.testing.assert_allclose(from_sklearn(model)(points), model.predict(points), atol=1e-14)


@pytest.mark.parametrize("first", [[], ["passthrough"], ["passthrough", "StandardScaler"]])
def test_the_columns_of_the_training_data_name_the_inputs(first, points):
    pandas = pytest.importorskip("pandas")
    from sklearn import compose, neural_network, pipeline, preprocessing

    steps = [getattr(preprocessing, step)() if "Scaler" in step else step for step in first]
    model = pipeline.make_pipeline(*steps, neural_network.MLPRegressor(hidden_layer_sizes=4, max_iter=3))
    table = pandas.DataFrame(points * [1, 1000], columns=["y", "x"])
    for fitted in (model, compose.TransformedTargetRegressor(model, transformer=preprocessing.MaxAbsScaler())):
        network = from_sklearn(fitted.fit(table, points[:, 0])).bound_to(["x", "y"])
        np.testing.assert_allclose(network(table[["x", "y"]].to_numpy()), fitted.predict(table), atol=1e-10)


def test_the_radii_follow_their_inputs():
    network = ImportedNetwork([[1, 2]], [0], [1], 0, "tanh", [[0.5, 0, 0]], [[0, 0]]).named(["y", "x"])
    assert network.bound_to(["x", "y"]).inner_radii.tolist() == [[0, 0.5, 0]]
    assert network.drift(Domain({"x": (0, 0), "y": (0, 1)})) >= 0.5
    assert network.folded.names == ("y", "x")


def test_a_scaled_target(trained, points):
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.preprocessing import StandardScaler

    model = trained("MinMaxScaler", 2, lambda m: TransformedTargetRegressor(m, transformer=StandardScaler()))
    np.testing.assert_allclose(from_sklearn(model)(points), model.predict(points), atol=1e-13)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"hidden_layer_sizes": (3, 3)}, "2 hidden layers"),
        ({"scaler": "MinMaxScaler", "settings": {"clip": True}}, "clip"),
        ({"scaler": "PolynomialFeatures"}, "PolynomialFeatures"),
    ],
)
def test_sklearn_refusals(options, cause, trained):
    with pytest.raises(InputError, match=cause):
        from_sklearn(trained(**options))
