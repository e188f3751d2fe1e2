import os
from pathlib import Path

import jax
import numpy as np

import firkin

CATALOG = Path(__file__).parents[2] / "catalog"
FULL = bool(os.environ.get("FIRKIN_FULL"))
X = np.linspace(-1, 1, 6, dtype="float32").reshape(2, 3)


def needs(obj):
    return firkin.audit(firkin.dumps(obj)).needs


def plain(tree):
    """Its leaves, with all that tells one array from another."""
    return [_plain(leaf) for leaf in jax.tree.leaves(tree)]


def _plain(leaf):
    if not isinstance(leaf, jax.Array):
        return leaf
    if jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key):
        return str(leaf.dtype), np.asarray(jax.random.key_data(leaf))
    return leaf.weak_type, np.asarray(leaf)
