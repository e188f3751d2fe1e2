"""Trees and triangulations, whose native code takes each array's address and assumes C order."""

from typing import Any

import numpy as np
from scipy import spatial

from firkin.adapters.scipy_common import AttributeAdapter

# A node is nine words; src/models/spatial.cpp names them all.
_NODE_WORDS = 9
_AXIS, _SPLIT, _POINTERS, _CHILDREN = 0, 2, slice(5, 7), slice(7, 9)


def _packed(array: Any) -> Any:
    return np.require(array, requirements=("C", "ALIGNED"))


class TreeAdapter(AttributeAdapter):
    """Its own pickle holds addresses, which differ from run to run."""

    name = "scipy_spatial.tree"
    types = (spatial.cKDTree,)
    saved, derived = "data leafsize maxes mins indices boxsize", "_tree"

    def more(self, value: Any) -> dict[str, object]:
        nodes = value.__getstate__()[0].view(np.intp).reshape(-1, _NODE_WORDS).copy()
        leaves = nodes[:, _AXIS] == -1
        nodes[:, _POINTERS] = nodes[leaves, _SPLIT] = nodes[leaves, _CHILDREN] = 0
        return {"nodes": nodes}

    def make(self, cls: Any, nodes: Any, leafsize: int, boxsize: Any, **arrays: Any) -> Any:
        data, *bounds = (_packed(arrays[name]) for name in ("data", "maxes", "mins", "indices"))
        box = None if boxsize is None else np.concatenate([boxsize, boxsize / 2])
        buffer = _packed(nodes).view("S1").ravel()
        made = spatial.cKDTree.__new__(cls)
        made.__setstate__((buffer, data, *data.shape, leafsize, *bounds, boxsize, box))
        return made


class TriangulationAdapter(AttributeAdapter):
    """Leaves out the caches, which are larger than the triangulation and would need checks."""

    name = "scipy_spatial.triangulation"
    types = (spatial.Delaunay,)
    saved = (
        "points simplices neighbors equations coplanar good paraboloid_scale paraboloid_shift "
        "furthest_site"
    )
    _caches = ("_qhull", "_transform", "_vertex_to_simplex", "_vertex_neighbor_vertices")
    derived = " ".join((*_caches, "_points ndim npoints nsimplex min_bound max_bound"))

    def fields(self, value: Any) -> dict[str, object] | None:
        # An incremental one holds a live Qhull until it is closed.
        return super().fields(value) if value._qhull is None else None

    def make(self, cls: Any, points: Any, **fields: Any) -> Any:
        made = object.__new__(cls)
        vars(made).update(fields | dict.fromkeys(self._caches))
        for name in ("simplices", "neighbors", "equations"):
            setattr(made, name, _packed(fields[name]))
        made._points = points = _packed(points)
        made.npoints, made.ndim = points.shape
        made.nsimplex = len(made.simplices)
        made.min_bound, made.max_bound = points.min(axis=0), points.max(axis=0)
        return made


ADAPTERS = (TreeAdapter(), TriangulationAdapter())
