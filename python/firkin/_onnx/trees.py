"""Converters for scikit-learn's decision trees and forests, in place of skl2onnx's own.

Those store only the second class of two, and leave the runtime to infer the first, which some
releases get wrong. They also send every missing value to the right. Here each class is summed in
its own right, as a target of a regression.
"""

from typing import Any

import numpy as np
from onnx import TensorProto
from skl2onnx.common.data_types import DoubleTensorType
from sklearn import ensemble, tree

from firkin._proof.table import Array


def _at_most(thresholds: Array) -> Array:
    """The trees compare a float32 with a float64, which is the same as with the float32 below."""
    with np.errstate(over="ignore"):
        narrow = thresholds.astype(np.float32)
    return np.where(narrow > thresholds, np.nextafter(narrow, np.float32(-np.inf)), narrow)


def _attributes(trees: list[Any], are_shares: bool) -> dict[str, list[Any]]:
    parts: list[dict[str, Array]] = []
    for number, each in enumerate(trees):
        is_leaf = each.children_left < 0
        leaves = np.flatnonzero(is_leaf)
        values = each.value[leaves].reshape(len(leaves), -1)
        if are_shares:
            values = values / np.maximum(values.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        # Each leaf keeps one value even if all are zero.
        rows, targets = np.nonzero(
            (values != 0) | (np.arange(values.shape[1]) == values.argmax(1)[:, None])
        )
        parts.append(
            {
                "nodes_treeids": np.full(each.node_count, number),
                "nodes_nodeids": np.arange(each.node_count),
                "nodes_featureids": np.where(is_leaf, 0, each.feature),
                "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
                "nodes_values": np.where(is_leaf, 0, _at_most(each.threshold)),
                "nodes_truenodeids": np.where(is_leaf, 0, each.children_left),
                "nodes_falsenodeids": np.where(is_leaf, 0, each.children_right),
                "nodes_missing_value_tracks_true": np.where(is_leaf, 0, each.missing_go_to_left),
                "target_treeids": np.full(len(rows), number),
                "target_nodeids": leaves[rows],
                "target_ids": targets,
                "target_weights": values[rows, targets],
            }
        )
    return {key: np.concatenate([part[key] for part in parts]).tolist() for key in parts[0]}


def _convert(scope: Any, operator: Any, container: Any) -> None:
    model = operator.raw_operator
    classes = getattr(model, "classes_", None)
    if classes is not None and model.n_outputs_ != 1:
        raise NotImplementedError("it classifies several outputs at once")
    trees = [each.tree_ for each in getattr(model, "estimators_", [model])]

    def add(kind: str, *inputs: str, into: Any = None, **attributes: Any) -> str:
        name: str = into.full_name if into else scope.get_unique_variable_name(kind.lower())
        container.add_node(
            kind, list(inputs), [name], name=scope.get_unique_operator_name(kind), **attributes
        )
        return name

    def constant(kind: int, values: list[Any]) -> str:
        name: str = scope.get_unique_variable_name("constant")
        container.add_initializer(name, kind, [len(values)], values)
        return name

    sums = add(
        "TreeEnsembleRegressor",
        add("Cast", operator.inputs[0].full_name, to=TensorProto.FLOAT),
        op_domain="ai.onnx.ml",
        op_version=1,
        n_targets=model.n_outputs_ if classes is None else len(classes),
        **_attributes(trees, are_shares=classes is not None),
    )
    # Dividing last keeps whole votes exact, so a tie goes to the first class as it does there.
    means = add("Div", sums, constant(TensorProto.FLOAT, [len(trees)]))
    is_wide = isinstance(operator.outputs[-1].type, DoubleTensorType)
    add(
        "Cast",
        means,
        into=operator.outputs[-1],
        to=TensorProto.DOUBLE if is_wide else TensorProto.FLOAT,
    )
    if classes is None:
        return
    if classes.dtype.kind in "biuf":
        labels = constant(TensorProto.INT64, classes.astype(np.int64).tolist())
    else:
        labels = constant(TensorProto.STRING, [str(each).encode() for each in classes])
    add("Gather", labels, add("ArgMax", sums, axis=1, keepdims=0), into=operator.outputs[0])


CONVERTERS = {
    getattr(module, f"{family}{task}"): _convert
    for module, families in (
        (tree, ("DecisionTree", "ExtraTree")),
        (ensemble, ("RandomForest", "ExtraTrees")),
    )
    for family in families
    for task in ("Classifier", "Regressor")
}
