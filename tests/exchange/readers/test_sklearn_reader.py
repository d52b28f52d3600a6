import numpy as np
import pytest

from constructive.claims.deep_network import DeepNetwork
from constructive.claims.network import Network
from constructive.errors import InputError
from constructive.exchange import from_onnx, from_sklearn, read_model

pytest.importorskip("sklearn")

pytestmark = pytest.mark.filterwarnings("ignore")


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
    assert type(network) is (DeepNetwork if scaler else Network)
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


def test_a_scaled_target(trained, points):
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.preprocessing import StandardScaler

    model = trained("MinMaxScaler", 2, lambda m: TransformedTargetRegressor(m, transformer=StandardScaler()))
    np.testing.assert_allclose(from_sklearn(model)(points), model.predict(points), atol=1e-13)


@pytest.mark.parametrize("activation", ["relu", "tanh", "logistic", "identity"])
def test_any_depth(activation, trained, points):
    model = trained(hidden_layer_sizes=(5, 4, 3), activation=activation)
    network = read_model(model)
    assert network.computes_in == "float64"
    np.testing.assert_allclose(network(points), model.predict(points), atol=1e-14)


@pytest.mark.parametrize("settings", [{}, {"feature_range": (-2, 0.5)}], ids=str)
def test_a_scaler_that_clips(settings, trained, points):
    model = trained("MinMaxScaler", settings={"clip": True} | settings)
    np.testing.assert_allclose(from_sklearn(model)(9 * points), model.predict(9 * points), atol=1e-14)
    exported = pytest.importorskip("skl2onnx").to_onnx(model, points[:1])
    np.testing.assert_allclose(from_onnx(exported)(9 * points), model.predict(9 * points), atol=1e-13)


def test_positive_targets(points):
    from sklearn import compose, linear_model, neural_network

    models = [compose.TransformedTargetRegressor(linear_model.Ridge(), func=np.log, inverse_func=np.exp)]
    if "loss" in neural_network.MLPRegressor().get_params():
        models.append(neural_network.MLPRegressor(loss="poisson", hidden_layer_sizes=3, max_iter=3, random_state=0))
    for model in models:
        model.fit(points, 2 + points[:, 0])
        np.testing.assert_allclose(from_sklearn(model)(points), model.predict(points), rtol=1e-13)


def test_a_model_that_was_fitted_on_float32_computes_in_it(points):
    from sklearn.neural_network import MLPRegressor

    model = MLPRegressor(hidden_layer_sizes=3, max_iter=3).fit(points.astype(np.float32), points[:, 0])
    assert from_sklearn(model).computes_in == "float32"


def test_refusals_name_the_estimator(trained, points):
    from sklearn import neural_network, preprocessing

    for model, cause in [
        (trained("PolynomialFeatures"), "PolynomialFeatures"),
        (neural_network.MLPRegressor(), "MLPRegressor is not fitted"),
        (neural_network.MLPClassifier(max_iter=1).fit(points, points[:, 0] > 0), "MLPClassifier"),
        (preprocessing.StandardScaler().fit(points), "predicts nothing"),
    ]:
        with pytest.raises(InputError, match=cause):
            from_sklearn(model)


def test_a_scaler_that_was_fitted_on_float32_makes_the_model_float32():
    from sklearn import neural_network, pipeline, preprocessing

    x = np.linspace(1990, 2010, 50, dtype=np.float32)[:, None]
    mlp = neural_network.MLPRegressor(hidden_layer_sizes=(1,), activation="identity", solver="lbfgs", random_state=0)
    model = pipeline.make_pipeline(preprocessing.MinMaxScaler(), mlp).fit(x, x[:, 0] / 2000)
    assert from_sklearn(model).computes_in == "float32"


def test_the_columns_of_a_frame_in_a_skl2onnx_file(points):
    from sklearn import linear_model, pipeline, preprocessing

    frame = pytest.importorskip("pandas").DataFrame(points, columns=["a", "b"])
    model = pipeline.make_pipeline(preprocessing.StandardScaler(), linear_model.LinearRegression())
    model.fit(frame, points @ [1, 2])
    network = from_onnx(pytest.importorskip("skl2onnx").to_onnx(model, frame[:1]))
    np.testing.assert_allclose(network(frame).ravel(), points @ [1, 2], atol=1e-5)
