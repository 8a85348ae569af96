"""Adversarial losses, as means in float32. Equation numbers are the EGAN paper's."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pkgutil import resolve_name

from torch import Tensor, nn
from torch.nn import functional as F

from bench.errors import InputError


def named_discriminator(name: str, width: int) -> Callable[[], nn.Module]:
    """The builder that `module:class` names. Its network gives one logit an image, shaped N."""
    try:
        return partial(resolve_name(name), width=width)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise InputError(f"{name}: cannot import this discriminator ({error})") from error


@contextmanager
def frozen(module: nn.Module) -> Iterator[nn.Module]:
    """What is computed inside passes gradients through `module`, but gives none to its parameters."""
    trainable = [parameter for parameter in module.parameters() if parameter.requires_grad]
    module.requires_grad_(False)
    try:
        yield module
    finally:
        for parameter in trainable:
            parameter.requires_grad_(True)


def least_squares_discriminator(real: Tensor, fake: Tensor) -> Tensor:
    """Eq. 16, on the probabilities given to real and to generated images."""
    return ((real.float() - 1).square().mean() + fake.float().square().mean()) / 2


def least_squares_generator(fake: Tensor) -> Tensor:
    """The adversarial term of Eq. 13, on the probabilities given to generated images."""
    return (fake.float() - 1).square().mean()


def log_discriminator(real_logit: Tensor, fake_logit: Tensor) -> Tensor:
    """Minus the value of Eq. 6: -log D(x) - log(1 - D(G(z)))."""
    return F.softplus(-real_logit.float()).mean() + F.softplus(fake_logit.float()).mean()


def log_generator(fake_logit: Tensor) -> Tensor:
    """-log D(G(z)), which unlike Eq. 6's own term keeps its gradient when D rejects the image."""
    return F.softplus(-fake_logit.float()).mean()
