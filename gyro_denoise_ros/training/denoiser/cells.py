"""Recurrent cells. Each maps inputs (time, batch, width) and a state (batch, size) to the same."""

import operator
from collections.abc import Callable

import torch
from torch import Tensor, nn

from gyro_denoise_ros.training.denoiser.tree import LEAVES, NODES, PUBLISHED, Tree

STATE_LIMIT = 10.0
"""Not every tree squashes its state, and a node runs for days."""

_COMBINE = {"+": operator.add, "*": operator.mul}
_ACTIVATE: dict[str, Callable[[Tensor], Tensor]] = {
    "id": lambda value: value,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "relu": torch.relu,
}


class Sru(nn.Module):
    """f = sigmoid(W_f x + b_f), c = f c + (1 - f) W x, h = r tanh(c) + (1 - r) x."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.state_size = width
        self.candidate = nn.Linear(width, width, bias=False)
        self.gates = nn.Linear(width, 2 * width)
        with torch.no_grad():
            self.gates.bias[:width] += torch.linspace(0.0, 3.0, width)

    def forward(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        forget, reset = torch.sigmoid(self.gates(inputs)).chunk(2, dim=-1)
        memories = []
        for kept, added in zip(forget, (1 - forget) * self.candidate(inputs), strict=True):
            state = kept * state + added
            memories.append(state)
        return inputs + reset * (torch.tanh(torch.stack(memories)) - inputs), state


class Lstm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.state_size = 2 * width
        self.lstm = nn.LSTM(width, width)

    def forward(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        halves = tuple(half.contiguous() for half in state[None].chunk(2, dim=-1))
        outputs, halves = self.lstm(inputs, halves)
        return outputs, torch.cat(halves, dim=-1)[0]


class TreeCell(nn.Module):
    def __init__(self, width: int, tree: Tree) -> None:
        super().__init__()
        self.state_size = 2 * width
        self.tree = tree
        self.from_input = nn.Linear(width, LEAVES * width)
        self.from_output = nn.Linear(width, LEAVES * width)

    def forward(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        output, memory = state.chunk(2, dim=-1)
        outputs = []
        for projected in self.from_input(inputs):
            p, q = projected.chunk(LEAVES, dim=-1), self.from_output(output).chunk(LEAVES, dim=-1)
            nodes: list[Tensor] = []
            for index in range(NODES):
                left = 2 * (index - LEAVES)
                value = self._node(index, *((p[index], q[index]) if left < 0 else nodes[left:][:2]))
                joins = index == self.tree.memory_in
                nodes.append(self._node(NODES, value, memory) if joins else value)
            output = nodes[-1].clamp(-STATE_LIMIT, STATE_LIMIT)
            memory = nodes[self.tree.memory_out].clamp(-STATE_LIMIT, STATE_LIMIT)
            outputs.append(output)
        return torch.stack(outputs), torch.cat([output, memory], dim=-1)

    def _node(self, index: int, left: Tensor, right: Tensor) -> Tensor:
        combination, activation = self.tree.node(index)
        return _ACTIVATE[activation](_COMBINE[combination](left, right))


def make_cell(name: str, width: int) -> Sru | Lstm | TreeCell:
    """`sru`, `lstm`, `nas` (the published tree), or a tree's name. Raises ValueError."""
    if name in ("sru", "lstm"):
        return Sru(width) if name == "sru" else Lstm(width)
    return TreeCell(width, PUBLISHED if name == "nas" else Tree.parse(name))
