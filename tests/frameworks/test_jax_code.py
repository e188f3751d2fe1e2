"""The user's JAX, flax and Equinox code, loaded in a process that has never seen it."""

import jax
import pytest
from jax_support import plain
from scripted import case_names, check_case, run_script

import firkin
from support import load_trusted, names_in

SCRIPT = "jax_script.py"
pytestmark = pytest.mark.filterwarnings("ignore:the model was sharded over 4")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    four_devices = {"XLA_FLAGS": "--xla_force_host_platform_device_count=4"}
    return run_script(SCRIPT, tmp_path_factory.mktemp("jax"), four_devices)


def test_each_model_carries_on_bit_for_bit(saved, subtests):
    for name in case_names(SCRIPT):
        with subtests.test(name):
            check_case(saved, name, plain)

    # Transformations are made again by the installed JAX, so none of its source is stored.
    code = firkin.audit(saved / "transformations.firkin").code
    assert "def cubed" in code
    assert not [name for name in ("grad_f", "vmap_f", "fun_remat", "jacfun") if name in code]
    assert "wrapped_module_method" not in firkin.audit(saved / "linen_training.firkin").code
    assert names_in(firkin.audit(saved / "optax_training.firkin").needs) == ()

    with pytest.warns(RuntimeWarning, match="sharded over 4 devices"):
        sharded = load_trusted(saved / "sharded.firkin")["model"]
    assert sharded["x"].devices() == sharded["last"].devices() == set(jax.devices())

    # A loaded class is saved as it was the first time.
    first = saved / "pytree_classes.firkin"
    assert firkin.audit(firkin.dumps(load_trusted(first))).needs == firkin.audit(first).needs
