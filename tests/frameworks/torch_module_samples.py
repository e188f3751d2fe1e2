"""Arguments and inputs for each module of torch.nn."""

import torch
from torch import nn

ABSTRACT = {"Module", "Container", "RNNBase", "RNNCellBase"}
CONTAINERS = {"ModuleList", "ModuleDict", "ParameterList", "ParameterDict"}
STOCK = sorted(
    name
    for name, cls in vars(nn).items()
    if isinstance(cls, type) and issubclass(cls, nn.Module) and name not in ABSTRACT | CONTAINERS
)


def x(*shape):
    return torch.randn(*shape)


def labels(*shape):
    return torch.randint(4, shape)


def encoder_layer(**options):
    return nn.TransformerEncoderLayer(4, 2, 8, batch_first=True, **options)


def particular():
    """For each class, its arguments and its inputs."""
    signs = torch.tensor([1.0, -1.0, 1.0])
    three, sequence = (x(3, 4), x(3, 4), x(3, 4)), x(3, 2, 4)
    return {
        "AdaptiveLogSoftmaxWithLoss": ((4, 4, [2], 2.0), (x(3, 4), labels(3))),
        "BCELoss": ((torch.rand(4),), (torch.rand(3, 4), torch.rand(3, 4))),
        "Bilinear": ((4, 4, 2), three[:2]),
        "ChannelShuffle": ((2,), (x(2, 4, 3, 3),)),
        "CosineEmbeddingLoss": ((), (*three[:2], signs)),
        "CosineSimilarity": ((), three[:2]),
        "CrossEntropyLoss": ((torch.rand(4),), (x(3, 4), labels(3))),
        "CrossMapLRN2d": ((2,), (x(2, 4, 3, 3),)),
        "CTCLoss": ((), (x(5, 1, 4).log_softmax(2), torch.tensor([[1, 2]]), [5], [2])),
        "DataParallel": ((nn.Linear(4, 2),), three[:1]),
        "Embedding": ((4, 3), (labels(3),)),
        "EmbeddingBag": ((4, 3), (labels(3, 2),)),
        "Fold": (((3, 3), 2), (x(1, 4, 4),)),
        "GaussianNLLLoss": ((), (*three[:2], torch.rand(3, 4))),
        "GroupNorm": ((2, 4), three[:1]),
        "LayerNorm": ((4,), three[:1]),
        "LazyLinear": ((2,), three[:1]),
        "Linear": ((4, 2), three[:1]),
        "LinearCrossEntropyLoss": ((4, 4), (x(3, 4), labels(3))),
        "LocalResponseNorm": ((2,), (sequence,)),
        "MarginRankingLoss": ((), (x(3), x(3), signs)),
        "MultiheadAttention": ((4, 2, 0.1), (sequence,) * 3),
        "MultiLabelMarginLoss": ((), (x(3, 4), labels(3, 4))),
        "MultiMarginLoss": ((), (x(3, 4), labels(3))),
        "NLLLoss": ((), (x(3, 4), labels(3))),
        "NLLLoss2d": ((), (x(3, 4, 2, 2), labels(3, 2, 2))),
        "PairwiseDistance": ((), three[:2]),
        "PixelShuffle": ((2,), (x(1, 4, 2, 2),)),
        "PixelUnshuffle": ((2,), (x(1, 4, 2, 2),)),
        "RMSNorm": ((4,), three[:1]),
        "Sequential": ((nn.Linear(4, 2), nn.Dropout()), three[:1]),
        "SyncBatchNorm": ((4,), three[:1]),
        "Threshold": ((0.1, 2.0), three[:1]),
        "Transformer": ((4, 2, 1, 1, 8), (sequence, sequence)),
        "TransformerDecoder": ((nn.TransformerDecoderLayer(4, 2, 8), 2), (sequence, sequence)),
        "TransformerDecoderLayer": ((4, 2, 8, 0.1, "gelu"), (sequence, sequence)),
        "TransformerEncoder": ((encoder_layer(), 2), (sequence,)),
        "TransformerEncoderLayer": ((4, 2, 8, 0.1, torch.tanh), (sequence,)),
        "TripletMarginLoss": ((), three),
        "TripletMarginWithDistanceLoss": ((), three),
        "Unflatten": ((1, (2, 2)), three[:1]),
        "Unfold": ((2,), (x(1, 2, 3, 3),)),
        "Upsample": ((None, 2), (sequence,)),
        **dict.fromkeys(("RNN", "GRU", "LSTM"), ((4, 3, 2), (sequence,))),
        **dict.fromkeys(("RNNCell", "GRUCell", "LSTMCell"), ((4, 3), three[:1])),
    }


def example(name):
    torch.manual_seed(0)
    if found := particular().get(name):
        return found
    if "Loss" in name:
        return (), (x(3, 4), torch.rand(3, 4))
    dimensions = int(name[-2]) if name[-2].isdigit() else 2
    image = x(2, 4, *[4] * dimensions)
    if "Unpool" in name:
        return (2,), getattr(nn, name.replace("Unpool", "Pool"))(2, return_indices=True)(image)
    by_kind = {
        "LazyConv": (3, 2),
        "Lazy": (),
        "Conv": (4, 3, 2),
        "Norm": (4,),
        "ConstantPad": (1, 0.5),
        "Pad": (1,),
        "Fractional": (2, 2),
        "LPPool": (2, 2),
        "Pool": (2,),
        "Upsampling": (None, 2),
    }
    return next((args for kind, args in by_kind.items() if kind in name), ()), (image,)
