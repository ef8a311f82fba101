"""A cache that is bounded in bytes, since frames and trees vary a hundredfold in size."""

from collections import OrderedDict
from collections.abc import Callable, Hashable


class ByteCache:
    """Drops the least recently used entries. Not thread-safe: the phone's lock guards it."""

    def __init__(self, limit: int) -> None:
        self.room = limit
        self.entries: OrderedDict[Hashable, tuple[bytes, int]] = OrderedDict()

    def get(self, key: Hashable, make: Callable[[], bytes], key_size: int) -> bytes:
        """`key_size` estimates the memory that the key keeps alive."""
        if entry := self.entries.get(key):
            self.entries.move_to_end(key)
            return entry[0]
        value = make()
        size = len(value) + key_size
        self.entries[key] = value, size
        self.room -= size
        while self.room < 0:
            _, (_, freed) = self.entries.popitem(last=False)
            self.room += freed
        return value
