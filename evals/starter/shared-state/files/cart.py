"""A shopping cart."""

from typing import ClassVar


class Cart:
    items: ClassVar[dict[str, int]] = {}

    def add(self, name: str, count: int = 1) -> None:
        self.items[name] = count

    def size(self) -> int:
        return sum(self.items.values())
