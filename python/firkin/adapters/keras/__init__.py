"""Keras 3, on any backend.

An object is saved as the arguments of its constructor, its variables and inner layers, and the
attributes that those do not give it. `constructed.py` has the steps.
"""

from firkin.adapters.keras import (
    containers,
    graphs,
    layers,
    lookups,
    models,
    optimizers,
    others,
    tensors,
    variables,
)

# The first that accepts a class saves it.
ADAPTERS = (
    layers.SAVED_MODEL,
    lookups.LookupAdapter(),
    models.ModelAdapter(),
    layers.LayerAdapter(),
    optimizers.OptimizerAdapter(),
    others.OperationAdapter(),
    others.ObjectAdapter(),
    graphs.NodeAdapter(),
    graphs.SymbolAdapter(),
    variables.VariableAdapter(),
    tensors.ConstantAdapter(),
    containers.TrackedReducer(),
)
