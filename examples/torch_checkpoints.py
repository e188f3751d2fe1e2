"""A PyTorch loop that can be killed at any moment, and ends with the same weights when run again.

python examples/torch_checkpoints.py FOLDER
"""

import sys
from typing import Any

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import firkin

EPOCHS = 8


def new_run() -> dict[str, Any]:
    model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Dropout(0.2), nn.Linear(32, 1))
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.02)
    scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS)
    return {"model": model, "optimizer": optimizer, "scheduler": scheduler}


def train_one_epoch(run: dict[str, Any], batches: Any) -> None:
    run["model"].train()
    for X, y in batches:
        run["optimizer"].zero_grad()
        nn.functional.mse_loss(run["model"](X), y).backward()
        run["optimizer"].step()
    run["scheduler"].step()


def main(folder: str) -> Any:
    torch.manual_seed(0)
    X = torch.randn(320, 16)
    y = X[:, :4].sum(1, keepdim=True).sin()
    batches = DataLoader(TensorDataset(X[:256], y[:256]), batch_size=32, shuffle=True)

    with firkin.Checkpoints(folder, keep_last=2, keep_best=1, monitor="val_loss") as checkpoints:
        run = checkpoints.restore("latest", default=new_run(), random_state=True)
        for epoch in range(checkpoints.next_step, EPOCHS):
            train_one_epoch(run, batches)
            with torch.no_grad():
                loss = nn.functional.mse_loss(run["model"].eval()(X[256:]), y[256:])
            checkpoints.save(epoch, run, {"val_loss": loss}, random_state=True)
            print(f"epoch {epoch}: val_loss {loss:.4f}")
        print(f"kept {checkpoints.steps()}; the best has {checkpoints.metrics('best')}")
    return run["model"]


if __name__ == "__main__":
    main(sys.argv[1])
