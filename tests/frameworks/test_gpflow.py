"""GPflow's parameters, closures and models, with values, assign, freeze and sample rows."""

import gpflow
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_probability as tfp
import tf_keras
from golden_runs import assert_goes_on
from tensorflow_support import X, Y, assert_equal, nudge, reloaded

import firkin
from support import run_python


def regression():
    return gpflow.models.GPR((X, Y), gpflow.kernels.RBF() + gpflow.kernels.Linear())


def sparse():
    return gpflow.models.SVGP(gpflow.kernels.RBF(), gpflow.likelihoods.Gaussian(), X[::2])


def test_a_parameter_keeps_its_unconstrained_bits_and_its_settings():
    hyper = gpflow.Parameter(2.0, transform=gpflow.utilities.positive())
    parameter = gpflow.Parameter(
        [1.0, 2.0],
        transform=gpflow.utilities.positive(lower=0.5),
        prior=tfp.distributions.Normal(np.float64(0), hyper),
        prior_on="unconstrained",
        trainable=False,
        name="mine",
        shape=[None],
    )
    # No constrained value leads back to the first of these.
    parameter.unconstrained_variable.assign([-800.0, 0.1, 3.0])
    loaded, loaded_hyper = reloaded([parameter, hyper])
    assert loaded.unconstrained_variable.numpy().tolist() == [-800, 0.1, 3]
    assert loaded.prior.scale is loaded_hyper
    for name in ("name", "trainable", "prior_on", "dtype"):
        assert getattr(loaded, name) == getattr(parameter, name)
    assert_equal([loaded, loaded.log_prior_density()], [parameter, parameter.log_prior_density()])
    assert loaded.assign([1.5]).shape.is_compatible_with([1])


def test_what_two_models_share_stays_shared_and_prints_the_same():
    first = regression()
    first.kernel.kernels[1].variance = first.kernel.kernels[0].variance
    first.history = [{"loss": 1.5}]
    second = gpflow.models.GPR((X, -Y), first.kernel)
    one, two = reloaded([first, second])
    assert one.kernel is two.kernel
    assert one.kernel.kernels[1].variance is one.kernel.kernels[0].variance
    assert one.history == [{"loss": 1.5}]
    summary = gpflow.utilities.tabulate_module_summary
    assert summary(one) == summary(first)
    assert_equal(gpflow.utilities.deepcopy(one).predict_f(X), first.predict_f(X))


def test_a_load_does_not_depend_on_gpflows_settings():
    model = regression()
    data = firkin.dumps(model)
    with gpflow.config.as_context(gpflow.config.Config(float=np.float32, positive_bijector="exp")):
        loaded = firkin.loads(data)
    assert_equal(loaded.predict_y(X), model.predict_y(X))


@pytest.mark.parametrize("compiled", [False, True])
def test_a_loss_closure_needs_no_trust_and_follows_its_model(compiled):
    models = regression(), sparse()
    losses = [
        models[0].training_loss_closure(compile=compiled),
        models[1].training_loss_closure((X, Y), compile=compiled),
    ]
    loaded_losses, loaded = reloaded([losses, models])
    for model in (*loaded, *models):
        nudge(model.trainable_variables)
    tf.config.run_functions_eagerly(True)  # Tracing them takes seconds.
    try:
        assert_equal([loss() for loss in loaded_losses], [loss() for loss in losses])
    finally:
        tf.config.run_functions_eagerly(False)


@pytest.mark.parametrize("compiled", [False, True])
def test_an_iterator_and_a_closure_over_one_are_named_with_a_remedy(compiled):
    model = sparse()
    batches = iter(tf.data.Dataset.from_tensor_slices((X, Y)).batch(2))
    loss = model.training_loss_closure(batches, compile=compiled)
    run = {"model": model, "batches": batches, "loss": loss}
    findings = {each.path: each for each in firkin.explain(run).findings}
    assert set(findings) == {"model['batches']", "model['loss']"}
    for finding in findings.values():
        assert finding.action == "unsavable"
        assert "tf.data iterator" in finding.reason
        assert "dataset.skip" in finding.reason
        assert finding.remedy.startswith("exclude=")
    with pytest.raises(firkin.UnsavableError, match=r"model\['loss'\]"):
        firkin.dumps(run)
    loaded = firkin.loads(firkin.dumps(run, exclude=["['batches']", "['loss']"]))
    assert_equal(loaded["model"].predict_f(X), model.predict_f(X))
    assert_equal(next(batches)[0], X[:2])


def test_values_are_the_unconstrained_variables_and_not_the_data():
    model = regression()
    nudge(model.trainable_variables)
    values = firkin.values(model)
    assert set(values) == {
        f"{path}.unconstrained_variable" for path in gpflow.utilities.parameter_dict(model)
    }
    other = regression()
    variables = other.trainable_variables
    assert firkin.assign(other, values) is other
    assert_equal(variables, model.trainable_variables)


def test_assign_checks_everything_first():
    model = regression()
    before = firkin.values(model)
    first, *_, last = before
    for bad in (np.zeros(2), np.float32(1)):
        with pytest.raises(firkin.AssignmentError, match="nothing was changed"):
            firkin.assign(model, {**before, first: before[first] + 1, last: bad})
    assert_equal(firkin.values(model), before)


def test_values_of_an_optimizer_go_into_one_that_is_built():
    def start():
        return sparse(), tf_keras.optimizers.Adam(0.1, jit_compile=False)

    def train(model, optimizer):
        optimizer.minimize(lambda: model.training_loss((X, Y)), model.trainable_variables)
        return model.variables

    run, other = start(), start()
    train(*run)
    with pytest.raises(firkin.AssignmentError, match=r"build\(variables\)"):
        firkin.assign(other, firkin.values(run))
    other[1].build(other[0].trainable_variables)
    firkin.assign(other, firkin.values(run))
    assert_equal(train(*other), train(*run))
    assert_equal(firkin.freeze(run)[0].predict_f(X), run[0].predict_f(X))


def test_freeze_does_as_gpflows_own_and_leaves_the_source_trainable():
    model = regression()
    model.serve = tf.function(model.predict_f, autograph=False)
    frozen = firkin.freeze(model)
    del model.serve
    expected = gpflow.utilities.freeze(model)
    assert isinstance(frozen.likelihood.variance, tf.Tensor)
    assert (len(frozen.variables), len(model.trainable_variables)) == (0, 4)
    nudge(model.trainable_variables)
    assert frozen.serve.python_function.__self__ is frozen
    assert_equal(reloaded(frozen).predict_y(X), expected.predict_y(X))


def test_sample_rows_prove_a_model_and_notice_a_change(tmp_path, monkeypatch):
    model = regression()
    firkin.dump({"model": model, "fast": model.posterior()}, tmp_path / "m", sample=X.tolist())
    verified = firkin.verify(tmp_path / "m")
    assert verified.status == "identical"
    assert [each.method for each in verified.comparisons] == ["predict_f", "predict_y", "predict_f"]
    monkeypatch.setattr(gpflow.kernels.RBF, "K_r2", gpflow.kernels.Matern12.K_r)
    assert firkin.verify(tmp_path / "m").status == "different"


def test_a_missing_library_is_named_with_its_version(tmp_path):
    firkin.dump(regression(), tmp_path / "m")
    code = """
        import pathlib, sys, firkin
        sys.path[:] = [entry for entry in sys.path if not (pathlib.Path(entry) / "gpflow").exists()]
        assert firkin.audit(sys.argv[1]).safe
        try:
            firkin.load(sys.argv[1])
        except firkin.IncompatibleError as error:
            print(error)
    """
    message = run_python(code, tmp_path / "m")
    assert "gpflow" in message
    assert gpflow.__version__ in message
    assert "nstall" in message


def test_a_run_from_format_1_goes_on():
    assert_goes_on("gpflow")
