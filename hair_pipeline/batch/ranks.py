"""Sharing a batch among the processes that torchrun starts."""

import json
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import torch
import torch.distributed

_PATIENCE = timedelta(days=14)  # for the slowest rank; torchrun itself stops the others when one dies


class Ranks:
    """This process's place among them. Without torchrun, it is the only one."""

    def __init__(self) -> None:
        self.index, self.count, self._store = 0, 1, None
        if torch.distributed.is_available() and torch.distributed.is_torchelastic_launched():
            store, self.index, self.count = next(torch.distributed.rendezvous("env://", timeout=_PATIENCE))
            self._store = torch.distributed.PrefixStore(f"hair-transfer/{self.count}", store)
            self._store.delete_key(str(self.index))  # its report from before a restart

    def device(self, chosen: str | None) -> str | None:
        """The device to load models on: under torchrun, each local rank has a GPU of its own."""
        if self._store is not None and chosen in (None, "cuda") and torch.cuda.is_available():
            return f"cuda:{torch.distributed.get_node_local_rank() % torch.cuda.device_count()}"
        return chosen

    def share[T](self, items: Sequence[T]) -> Sequence[T]:
        """This rank's part. It is one stretch, because neighbours share photos that are then embedded once."""
        return items[len(items) * self.index // self.count : len(items) * (self.index + 1) // self.count]

    def gather(self, report: Any) -> list[Any] | None:
        """Hand in a JSON value. Rank 0 waits for all of them, and the others get None at once.

        Only rank 0 should then exit with a failure, since torchrun kills every rank as soon as one does.
        """
        if self._store is None:
            return [report]
        self._store.set(str(self.index), json.dumps(report))
        return None if self.index else [json.loads(self._store.get(str(rank))) for rank in range(self.count)]
