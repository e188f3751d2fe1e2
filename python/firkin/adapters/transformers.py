"""Hugging Face's models, whose constructor does one thing that their pickles lose."""

import sys
from typing import Any

from torch import nn

from firkin.adapters import inherits_pickling
from firkin.adapters.torch_nn import AttributesAdapter

_HOME = "transformers.modeling_utils"


class ModelAdapter(AttributesAdapter):
    """Until its class is in a registry, a model silently returns no hidden states or attentions."""

    name = "transformers.model"

    def accepts(self, cls: type) -> bool:
        base = getattr(sys.modules.get(_HOME), "PreTrainedModel", ())
        return issubclass(cls, base) and inherits_pickling(cls, nn.Module)

    def fill(self, value: Any, state: Any) -> None:
        super().fill(value, state)
        registry = vars(sys.modules[_HOME]).get("_CAN_RECORD_REGISTRY")
        if registry is not None:
            key = str(type(value)) if type(registry) is dict else value
            registry[key] = value._can_record_outputs


ADAPTERS = (ModelAdapter(),)
