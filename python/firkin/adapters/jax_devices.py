"""Where JAX keeps an array. A device that the loading machine lacks becomes its first one."""

import warnings
from typing import Any

import jax
import numpy as np
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec, SingleDeviceSharding

from firkin._names import Name
from firkin.adapters import Adapter

SHARDINGS = (NamedSharding, SingleDeviceSharding)


class DeviceAdapter(Adapter[Any]):
    name = "jax.device"
    types = (jax.Device,)
    saved_name = Name("jax", "Device")

    def fields(self, value: Any) -> dict[str, object]:
        return {"platform": value.platform, "id": value.id}

    def make(self, cls: Any, platform: str, id: int) -> Any:
        # Only a backend that is running anyway is asked: the file does not get to start one.
        usual = jax.local_devices()
        devices = usual
        if platform == "cpu" != usual[0].platform and "cpu" in (jax.config.jax_platforms or "cpu"):
            devices = jax.local_devices(backend="cpu")
        return next((it for it in devices if (it.platform, it.id) == (platform, id)), usual[0])


class MeshAdapter(Adapter[Any]):
    """With too few devices it keeps its axes, each of size 1, so that specs still apply."""

    name = "jax.mesh"
    types = (Mesh,)
    saved_name = Name("jax.sharding", "Mesh")

    def fields(self, value: Any) -> dict[str, object] | None:
        if value.empty:
            return None
        return {
            "devices": tuple(value.devices.flat),
            "shape": value.devices.shape,
            "axis_names": value.axis_names,
            "axis_types": tuple(kind.name for kind in value.axis_types),
        }

    def make(self, cls: Any, devices: Any, shape: Any, axis_names: Any, axis_types: Any) -> Any:
        grid = np.array(devices, object).reshape(shape)
        if len(set(devices)) < len(devices) or len({it.platform for it in devices}) > 1:
            warnings.warn(
                f"the model was sharded over {len(devices)} devices, which JAX does not have "
                "here, so it is loaded onto one. Its values are unchanged.",
                RuntimeWarning,
                stacklevel=2,
            )
            grid = np.full((1,) * len(shape), jax.local_devices()[0], object)
        return Mesh(grid, axis_names, tuple(AxisType[name] for name in axis_types))


class SpecAdapter(Adapter[Any]):
    name = "jax.partition_spec"
    types = (PartitionSpec,)
    saved_name = Name("jax.sharding", "PartitionSpec")

    def fields(self, value: Any) -> dict[str, object]:
        parts = (... if it is PartitionSpec.UNCONSTRAINED else it for it in value.partitions)
        return {"partitions": tuple(parts), "unreduced": value.unreduced, "reduced": value.reduced}

    def make(self, cls: Any, partitions: Any, **axes: Any) -> Any:
        parts = (PartitionSpec.UNCONSTRAINED if it is ... else it for it in partitions)
        return PartitionSpec(*parts, **axes)


class NamedShardingAdapter(Adapter[Any]):
    name = "jax.named_sharding"
    types = (NamedSharding,)
    saved_name = Name("jax.sharding", "NamedSharding")

    def fields(self, value: Any) -> dict[str, object] | None:
        if not isinstance(value.mesh, Mesh) or value.mesh.empty:
            return None
        kind = _unusual_memory(value.mesh.devices.flat[0], value.memory_kind)
        return {"mesh": value.mesh, "spec": value.spec, "memory_kind": kind}

    def make(self, cls: Any, mesh: Any, spec: Any, memory_kind: str | None) -> Any:
        kind = _unusual_memory(mesh.devices.flat[0], memory_kind)
        return NamedSharding(mesh, spec, memory_kind=kind)


class SingleDeviceAdapter(Adapter[Any]):
    name = "jax.single_device_sharding"
    types = (SingleDeviceSharding,)
    saved_name = Name("jax.sharding", "SingleDeviceSharding")

    def fields(self, value: Any) -> dict[str, object]:
        (device,) = value.device_set
        return {"device": device, "memory_kind": _unusual_memory(device, value.memory_kind)}

    def make(self, cls: Any, device: Any, memory_kind: str | None) -> Any:
        return SingleDeviceSharding(device, memory_kind=_unusual_memory(device, memory_kind))


def _unusual_memory(device: Any, kind: str | None) -> str | None:
    """The kind, if the device has it and would not use it anyway."""
    local = device.process_index == jax.process_index()
    kinds = {memory.kind for memory in device.addressable_memories()} if local else ()
    return kind if kind in kinds and kind != device.default_memory().kind else None


ADAPTERS = (
    DeviceAdapter(),
    MeshAdapter(),
    SpecAdapter(),
    NamedShardingAdapter(),
    SingleDeviceAdapter(),
)
