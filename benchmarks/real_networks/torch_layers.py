"""The parts of our networks that torch.nn has no class for."""

from typing import Any

import torch

Module: Any = torch.nn.Module


class Branches(Module):  # type: ignore[misc]
    def __init__(self, branches: list[Any], joins: bool) -> None:
        super().__init__()
        self.branches, self.joins = torch.nn.ModuleList(branches), joins

    def forward(self, x: Any) -> Any:
        outputs = [branch(x) for branch in self.branches]
        return torch.cat(outputs, 1) if self.joins else outputs


class Sum(Module):  # type: ignore[misc]
    def forward(self, x: list[Any]) -> Any:
        return x[0].add_(x[1])


class LastStep(torch.nn.Sequential):  # type: ignore[misc]
    def forward(self, x: Any) -> Any:
        return self[0](x)[0][:, -1]


class TextConvolution(torch.nn.Sequential):  # type: ignore[misc]
    """(N, T, C) is a channels-last image of T x 1 as it lies, so nothing is copied."""

    def forward(self, x: Any) -> Any:
        return self[0](x.unsqueeze(2).permute(0, 3, 1, 2))
