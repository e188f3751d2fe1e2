"""Carries what pickle cannot to worker processes, and back.

with firkin.parallel.enable():
    GridSearchCV(model, grid, n_jobs=2).fit(X, y)

client.submit(firkin.parallel.wrap(train), firkin.parallel.wrap(trainer))

The objects are the caller's own, so no trust is asked for. Like pickle, these transports are only
for processes that trust each other.
"""

from firkin.parallel._switch import Enabled, disable, enable, is_enabled
from firkin.parallel._wrapping import unwrap, wrap

__all__ = ["Enabled", "disable", "enable", "is_enabled", "unwrap", "wrap"]
