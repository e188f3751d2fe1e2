"""PyTorch's models as ONNX and as safetensors, and on a page."""

import io
import os
import sys

import numpy as np
import onnxruntime
import pytest
import safetensors.torch
import torch
from torch import nn

import firkin
from commands import firkin_command

ROWS = np.random.default_rng(0).normal(size=(9, 1, 6)).astype(np.float32)


def network():
    torch.manual_seed(0)
    layers = nn.Conv1d(1, 3, 2), nn.BatchNorm1d(3), nn.Dropout(), nn.Flatten(), nn.Linear(15, 2)
    return nn.Sequential(*layers)


def test_a_saved_network_exports_for_any_size_of_batch(tmp_path):
    model = network()
    firkin.dump(model, tmp_path / "m", sample=ROWS[:1])
    report = firkin.to_onnx(tmp_path / "m", out := io.BytesIO())
    assert report.inputs == {"input": "float32"}
    (found,) = onnxruntime.InferenceSession(out.getvalue()).run(None, {"input": ROWS})
    np.testing.assert_allclose(found, model.eval()(torch.tensor(ROWS)).detach(), atol=1e-6)
    assert os.fsencode(sys.prefix) not in out.getvalue()
    with pytest.raises(firkin.InputError, match="sample="):
        firkin.to_onnx(model, out)


class Pair(nn.Module):
    def forward(self, left, right):
        return left + right, left * right


class Moody(nn.Module):
    def forward(self, rows):
        return rows + (1 if torch.compiler.is_exporting() else 0)


def test_several_inputs_and_an_export_that_differs():
    model = Pair()
    assert list(firkin.to_onnx(model, io.BytesIO(), sample=(ROWS, -ROWS)).inputs) == [
        "left",
        "right",
    ]
    assert model.training
    with pytest.raises(firkin.PredictionMismatchError, match="output 0 differs"):
        firkin.to_onnx(Moody(), io.BytesIO(), sample=ROWS)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_its_safetensors_are_its_state_dict(tmp_path, dtype):
    model = network()
    model.append(model[-1]).register_buffer("scratch", torch.ones(2), persistent=False)
    model[0].weight.data = model[0].weight.data.transpose(0, 2).contiguous().transpose(0, 2)
    torch.save(model.to(dtype), tmp_path / "m.pt")
    assert firkin_command("convert", tmp_path / "m.pt", "--to", "safetensors")[::2] == (0, "")
    found = safetensors.torch.load_file(tmp_path / "m.safetensors")
    torch.testing.assert_close(found, model.state_dict(), rtol=0, atol=0)
    assert firkin.inspect(tmp_path / "m.safetensors").metadata == {"format": "pt"}

    page = firkin.inspect(tmp_path / "m.pt").html()
    assert "<figcaption>4.weight</figcaption>" in page
    assert "<b>BatchNorm1d</b>" in page
