"""Writes torch_seeds.zip: small torch.save files of each layout and each kind of tensor."""

import io
import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch
from torch import nn


def samples() -> list[Any]:
    torch.manual_seed(0)
    eye = torch.eye(3)
    network = nn.Sequential(nn.Conv1d(1, 2, 2), nn.BatchNorm1d(2), nn.Flatten(), nn.Linear(4, 2))
    optimizer = torch.optim.Adam(network.parameters())
    network(torch.ones(2, 1, 3)).sum().backward()
    optimizer.step()
    return [
        network,
        {"model": network.state_dict(), "optimizer": optimizer.state_dict()},
        nn.LSTM(2, 2),
        [eye, eye[1:, ::2], eye.bfloat16(), eye.to(torch.float8_e5m2), torch.Size([2])],
        [eye.to(torch.complex64).conj(), eye.to("meta"), eye.untyped_storage().clone()],
        [eye.to_sparse(), eye.to_sparse_csr(), eye.to_sparse_bsr((1, 1))],
        torch.nested.nested_tensor([eye, eye[1:]]),
        torch.quantize_per_tensor(eye, 0.1, 0, torch.qint8),
        torch.quantize_per_channel(eye, torch.ones(3), torch.zeros(3), 0, torch.quint8),
    ]


if __name__ == "__main__":
    with zipfile.ZipFile(Path(__file__).with_suffix(".zip"), "w") as archive:
        files = [pickle.dumps(torch.ones(2))]
        for sample in samples():
            for is_zip in (True, False):
                torch.save(sample, file := io.BytesIO(), _use_new_zipfile_serialization=is_zip)
                files.append(file.getvalue())
        for number, data in enumerate(files):
            archive.writestr(zipfile.ZipInfo(f"{number}.pt"), data, zipfile.ZIP_DEFLATED)
