"""The one optimisation loop."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from .errors import HairError
from .values import Progress, silent

_CHECK_EVERY = 4  # steps between looks at the early stop, since each look waits for the device


@dataclass(frozen=True)
class Problem:
    """What a stage optimises."""

    task: str
    variables: Sequence[Tensor]  # changed in place
    terms: Callable[[], Mapping[str, Tensor]]  # each loss term by name, weighted
    preview: Callable[[], Tensor] | None = None
    enough: tuple[str, float] | None = None  # stop early once this term is below this value
    jointly: bool = False  # one step size for a whole variable, which then moves only where the loss needs it


def optimize(problem: Problem, steps: int, rate: float, progress: Progress = silent) -> None:
    """Adam, at a rate that falls over the last third of the steps.

    It is written out because torch.optim imports the compiler, which takes seconds.
    """
    variables = [variable.requires_grad_() for variable in problem.variables]
    moments = [(torch.zeros_like(variable), torch.zeros_like(variable)) for variable in variables]
    progress(problem.task, 0, steps, None)
    for step in range(1, steps + 1):
        with torch.enable_grad():
            terms = problem.terms()
            gradients = torch.autograd.grad(torch.stack(list(terms.values())).sum(), variables)
        size = rate * min(3 * (steps + 1 - step) / steps, 1) * (1 - 0.99**step) ** 0.5 / (1 - 0.8**step)
        with torch.no_grad():
            for variable, gradient, (mean, square) in zip(variables, gradients, moments, strict=True):
                mean.lerp_(gradient, 0.2)
                square.lerp_(gradient.square().mean() if problem.jointly else gradient.square(), 0.01)
                variable.addcdiv_(mean, square.sqrt().add_(1e-10), value=-size)
            done = problem.enough and step % _CHECK_EVERY == 0 and terms[problem.enough[0]] < problem.enough[1]
            progress(problem.task, steps if done else step, steps, problem.preview)
        if done:
            break
    for variable in variables:
        if not variable.requires_grad_(False).isfinite().all():
            raise HairError(f"{problem.task} diverged. Lower its rate or its loss weights.")
