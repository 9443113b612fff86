"""The recurrent controller that samples tree cells and learns by REINFORCE (Zoph and Le, 2016)."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from gyro_denoise_ros.training.denoiser.tree import OPTIONS, Tree

WIDTH = 32
RATE = 0.01
ENTROPY_BONUS = 0.003
BASELINE_TRIALS = 20


class Controller(nn.Module):
    """An LSTM makes a tree's choices one by one, and reads each before making the next."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        torch.manual_seed(seed)
        self.lstm = nn.LSTMCell(WIDTH, WIDTH)
        self.heads = nn.ModuleList(nn.Linear(WIDTH, count) for count in OPTIONS)
        self.embeddings = nn.ParameterList(torch.randn(count, WIDTH) for count in OPTIONS)
        self._optimiser = torch.optim.Adam(self.parameters(), RATE)
        self._losses: list[float] = []

    def sample(self, rng: Generator) -> Tree:
        """Draw a cell."""

        def draw(_: int, logs: Tensor) -> int:
            return int(np.argmax(logs.numpy() + rng.gumbel(size=len(logs))))

        with torch.no_grad():
            return self._walk(draw)[0]

    def learn(self, tree: Tree, loss: float) -> None:
        """The reward is the loss's rank among recent ones, which a diverged cell cannot swamp."""
        recent = self._losses[-BASELINE_TRIALS:]
        self._losses.append(loss)
        if recent:
            advantage = float(np.mean(np.sign(np.subtract(recent, loss))))
            _, likelihood, entropy = self._walk(lambda index, _: tree.choices[index])
            self._optimiser.zero_grad()
            cost = -advantage * likelihood - ENTROPY_BONUS * entropy
            cost.backward()  # type: ignore[no-untyped-call]
            self._optimiser.step()

    def _walk(self, choose: Callable[[int, Tensor], int]) -> tuple[Tree, Tensor, Tensor]:
        """The tree that `choose` makes from log probabilities, its own, and the entropy met."""
        previous, state, choices = torch.zeros(WIDTH), None, []
        likelihood = entropy = torch.zeros(())
        for index, (head, embedding) in enumerate(zip(self.heads, self.embeddings, strict=True)):
            state = self.lstm(previous, state)
            logs = torch.log_softmax(head(state[0]), dim=0)
            choices.append(choose(index, logs))
            likelihood, entropy = likelihood + logs[choices[-1]], entropy - logs.exp() @ logs
            previous = embedding[choices[-1]]
        return Tree(tuple(choices)), likelihood, entropy
