"""Remembers recent results in memory, so that a photo seen again is not embedded again."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import wraps
from typing import Any
from weakref import WeakKeyDictionary

from torch import Tensor


def fingerprint(picture: Tensor) -> bytes:
    """Equal for tensors of equal shape, layout and content."""
    order = sorted(range(picture.dim()), key=picture.stride().__getitem__, reverse=True)  # as in memory: no copy
    digest = hashlib.sha256(repr((picture.shape, order)).encode())
    digest.update(picture.permute(order).contiguous().cpu().numpy().data)
    return digest.digest()


def measured_once[Owner, Value](measure: Callable[[Owner], Value]) -> Callable[[Owner], Value]:
    """Keeps a measure of a frozen value for as long as that lives. The result must not refer to the value."""
    known: WeakKeyDictionary[Owner, Value] = WeakKeyDictionary()

    @wraps(measure)
    def recalled(owner: Owner) -> Value:
        if owner not in known:
            known[owner] = measure(owner)
        return known[owner]

    return recalled


class Memory:
    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.entries: OrderedDict[Hashable, Any] = OrderedDict()
        self.large: dict[Hashable, tuple[Hashable, Any]] = {}

    def recall[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """The value under `key`, computed if it is new. The one unused for longest makes room."""
        return self.recall_all([key], lambda new: [compute() for _ in new])[0]

    def recall_all[Key: Hashable, Value](
        self, keys: Sequence[Key], compute: Callable[[list[Key]], Iterable[Value]]
    ) -> list[Value]:
        """The values under `keys`. `compute` is given all the new keys at once, and makes their values in order."""
        found = {key: self.entries[key] for key in keys if key in self.entries}
        for key in found:
            self.entries.move_to_end(key)
        new = [key for key in dict.fromkeys(keys) if key not in found]
        for key, value in zip(new, compute(new), strict=True):
            found[key] = self.entries[key] = value
            while len(self.entries) > self.capacity:
                self.entries.popitem(last=False)
        return [found[key] for key in keys]

    def latest[Value](self, kind: Hashable, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Like `recall`, for large values: one of each `kind` is kept, and it goes before the next is computed."""
        if kind not in self.large or self.large[kind][0] != key:
            self.large.pop(kind, None)
            self.large[kind] = key, compute()
        return self.large[kind][1]

    def clear(self) -> None:
        self.entries.clear()
        self.large.clear()
