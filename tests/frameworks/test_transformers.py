"""Hugging Face's models. No suite has this file: install transformers, and give it to pytest."""

import pytest
import torch
import transformers

import firkin
from support import run_python

STEPS = """
import sys, torch, firkin

def steps(model, optimizer, scheduler):
    tokens = torch.arange(16).reshape(2, 8)
    torch.manual_seed(0)
    for _ in range(2):
        optimizer.zero_grad()
        output = model(input_ids=tokens, labels=tokens, output_hidden_states=True)
        output.loss.backward()
        optimizer.step()
        scheduler.step()
    return f"{output.loss.item()} {len(output.hidden_states)}"
"""
RESUME = "print(steps(*firkin.load(sys.argv[1], trust=firkin.audit(sys.argv[1]).needs)))"


@pytest.mark.parametrize("kind", ["gpt2", "distilbert"])
def test_a_model_resumes_in_a_process_that_never_made_one(kind, tmp_path):
    sizes = {"num_hidden_layers": 1, "hidden_size": 8, "num_attention_heads": 2, "vocab_size": 20}
    head = (
        transformers.AutoModelForCausalLM if kind == "gpt2" else transformers.AutoModelForMaskedLM
    )
    model = head.from_config(transformers.AutoConfig.for_model(kind, **sizes))
    optimizer = torch.optim.AdamW(model.parameters(), 0.01)
    run = model, optimizer, transformers.get_cosine_schedule_with_warmup(optimizer, 1, 10)
    exec(STEPS, script := {})
    script["steps"](*run)
    rows = transformers.BatchEncoding({"input_ids": torch.arange(8).reshape(2, 4)})
    firkin.dump(run, path := tmp_path / "run.firkin", sample=rows)
    assert firkin.verify(path, trust=firkin.audit(path).needs).status == "identical"
    assert run_python(STEPS + RESUME, path).strip() == script["steps"](*run)
