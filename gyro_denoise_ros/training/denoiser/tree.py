"""The space of tree cells (Zoph and Le, 2016), as lists of choices.

Nodes 0 to 7 are leaves, each combining a projection of the input with one of the last output.
Node 8 + k combines nodes 2k and 2k + 1, so node 14 is the output. Every node picks a combination
and an activation. So does the old memory, where it joins a node; one node becomes the new memory.
"""

import re
from dataclasses import dataclass

LEAVES, NODES = 8, 15
COMBINATIONS = ("+", "*")
ACTIVATIONS = ("id", "tanh", "sigmoid", "relu")
OPTIONS = (len(COMBINATIONS), len(ACTIVATIONS)) * (NODES + 1) + (NODES, NODES)
"""The options of each choice: the nodes, the memory's own node, where it joins, its source."""


@dataclass(frozen=True)
class Tree:
    """One cell. Its name has a hexadecimal digit for each choice."""

    choices: tuple[int, ...]

    def __post_init__(self) -> None:
        if not all(0 <= choice < n for choice, n in zip(self.choices, OPTIONS, strict=True)):
            raise ValueError("a choice is out of range")

    @classmethod
    def parse(cls, name: str) -> "Tree":
        """The inverse of `name`. Raises ValueError."""
        if not re.fullmatch(f"[0-9a-f]{{{len(OPTIONS)}}}", name):
            raise ValueError("a cell is sru, lstm, nas or a name that `search` printed")
        return cls(tuple(int(digit, 16) for digit in name))

    @property
    def name(self) -> str:
        return "".join(f"{choice:x}" for choice in self.choices)

    @property
    def memory_in(self) -> int:
        return self.choices[-2]

    @property
    def memory_out(self) -> int:
        return self.choices[-1]

    def node(self, index: int) -> tuple[str, str]:
        """Combination and activation. Index `NODES` is the old memory's."""
        return COMBINATIONS[self.choices[2 * index]], ACTIVATIONS[self.choices[2 * index + 1]]

    def equations(self) -> list[str]:
        """With p = xW, q = mU, the last output m and the old memory c."""
        lines = []
        for index in range(NODES):
            left = 2 * (index - LEAVES)
            pair = (f"p{index}", f"q{index}") if left < 0 else (f"a{left}", f"a{left + 1}")
            text = self._written(index, *pair)
            if index == self.memory_in:
                text = self._written(NODES, text, "c")
            lines.append(f"a{index} = {text}")
        return [*lines, f"c' = a{self.memory_out}", f"m' = a{NODES - 1}"]

    def _written(self, index: int, left: str, right: str) -> str:
        combination, activation = self.node(index)
        return f"{activation.removeprefix('id')}({left} {combination} {right})"


PUBLISHED = Tree.parse("0203021301020102" + "11011102" + "1001" + "11" + "01" + "8c")
