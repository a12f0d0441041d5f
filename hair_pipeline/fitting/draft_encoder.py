"""Teaches the draft encoder on the generator's own samples. Their codes and F are known, so no step needs a render."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from ..imaging.filters import blur, mean_within, resize, size_of
from ..labels import Label
from ..networks.draft_encoder import NOISE, DraftEncoder
from ..networks.fitted import Fitted
from ..networks.generator import Generator
from ..networks.layers import frozen, reduced_precision
from ..values import Progress
from .augment import uniform
from .drafts import damaged
from .loop import collect, descend, optimisers_of, schedule
from .portraits import Portraits, draw_portrait

_SAMPLING_SHARE = 0.2  # of the time
_MOST = 2600  # samples, of 1.3 MB each
_PLENTY = 800  # with fewer samples than this, training is shortened: it would only learn them by heart
_BOLDNESS = 2.5
_SHOWN = 128  # directions of F that the critic sees
_PROBES = 24  # renders from which the metrics are estimated


def _metric(gradients: Tensor) -> Tensor:
    """From [N, 512] gradients of random views of a render: the matrix that weighs an error by how much it shows."""
    values, axes = torch.linalg.eigh(gradients.T @ gradients)
    weights = (values / values.mean()).clamp_min(0) ** 0.75 + 0.1
    return axes * (weights / weights.mean()).sqrt()


def metrics(generator: Generator, fitted: Fitted, portraits: Portraits) -> tuple[Tensor, Tensor]:
    """[512, 512] matrices for errors in F and in the late codes. Most of their variance hardly shows in a picture."""
    of_f, of_code = [], []
    with torch.enable_grad():
        for _ in range(min(_PROBES, len(portraits) // 8)):
            one = portraits.draw(1)
            f, hair = one.f.float().requires_grad_(), one.chances[:, Label.HAIR, None].float()
            with reduced_precision(f.device):
                image = generator.render(f * fitted.feature_scale, fitted.space.to_w(one.white))
            image = resize(image.float(), size_of(one.images)) * resize(0.2 + blur(hair, 1), size_of(one.images))
            of_f.append(torch.autograd.grad(image, f, torch.randn_like(image))[0][0].flatten(1).T)
            some = portraits.draw(64)
            late = some.white[:, generator.early_rows :].requires_grad_()
            with reduced_precision(f.device):
                image = fitted.sketch(some.f.float(), late).image
            of_code.append(torch.autograd.grad(image, late, torch.randn_like(image))[0].sum(1))
    return _metric(torch.cat(of_f)), _metric(torch.cat(of_code))


def _attention(chances: Tensor) -> Tensor:
    """[B, 1, 32, 32]: hair and its edge count most. The face and the surroundings stay the photo's own."""
    hair = blur(chances[:, Label.HAIR, None], 1.4)
    skin = blur(chances[:, [Label.SKIN, Label.NECK, Label.BROW, Label.EAR, Label.EAR]].sum(1, keepdim=True), 1)
    weight = resize(0.04 + (3 * hair).clamp_max(1) + 0.3 * skin, (32, 32))
    return F.pad(weight[..., 1:-1, 1:-1], (1, 1, 1, 1))  # F's outermost cells know of the crop's border


class Critic(nn.Module):
    """Tells patches of a real F from the encoder's, by the directions that show most in a render."""

    def __init__(self, metric: Tensor) -> None:
        super().__init__()
        self.shown, width = metric[:, -_SHOWN:], 128
        self.first = nn.Conv2d(_SHOWN, width, 1)
        self.fine = nn.Sequential(nn.LeakyReLU(0.2), nn.Conv2d(width, width, 3, padding=1), nn.LeakyReLU(0.2))
        self.coarse = nn.Sequential(
            nn.Conv2d(width, width, 4, 2, 1),
            nn.LeakyReLU(0.2),
            nn.Conv2d(width, width, 3, padding=1),
            nn.LeakyReLU(0.2),
        )
        self.scores = nn.ModuleList(nn.Conv2d(width, 1, 1) for _ in range(2))

    def forward(self, f: Tensor, weight: Tensor, real: bool) -> Tensor:
        """The loss of calling [B, 512, 32, 32] features `real`, or fake, within a [B, 1, 32, 32] `weight`."""
        with reduced_precision(f.device):
            x = (f.movedim(1, -1) @ self.shown).movedim(-1, 1)
            x = (x + 0.1 * torch.randn_like(x)) * (weight > 0)
            fine = self.fine(self.first(x))
            scores = [score(x).float() for score, x in zip(self.scores, (fine, self.coarse(fine)), strict=True)]
        # Scores are held near zero, so that the critic cannot run away from the encoder.
        losses = [F.softplus(-score if real else score) + 0.02 * score.square() for score in scores]
        return torch.stack([mean_within(loss, resize(weight, size_of(loss))) for loss in losses]).mean()


class Lesson:
    """The encoder's and the critic's losses on a batch."""

    def __init__(self, encoder: DraftEncoder, f_metric: Tensor, code_metric: Tensor) -> None:
        self.encoder, self.f_metric, self.code_metric = encoder, f_metric, code_metric
        self.critic = Critic(f_metric).to(memory_format=torch.channels_last).to(f_metric.device)

    def _distance(self, f: Tensor, true: Tensor, weight: Tensor) -> Tensor:
        """Single locks are left mostly to the critic: the mean of all that are possible is no lock."""
        with reduced_precision(f.device):
            error = ((f - true).movedim(1, -1) @ self.f_metric).movedim(-1, 1)
        fine, coarse = (part.square().mean(1, keepdim=True).float() for part in (error, F.avg_pool2d(error, 2)))
        return mean_within((fine / 4 + resize(coarse, size_of(f)) + 0.01).sqrt(), weight).mean()

    def __call__(self, batch: Portraits, boldness: float) -> tuple[Tensor, Tensor]:
        """`boldness` is the length of the critic's gradient on F, against that of the distance."""
        chances, late, true = batch.chances.float(), batch.white[:, -1], batch.f.float()
        # The stages' codes are those of two other pictures, each of which has something of this one.
        start = late.roll(1, 0).lerp(late, uniform(late, 0, 0.9)[..., 0, 0]) + 0.3 * torch.randn_like(late)
        draft, weight = damaged(batch.images / 255, chances), _attention(chances)
        with reduced_precision(late.device):
            code, f = self.encoder(draft, start, torch.randn_like(true[:, :NOISE]))
        judged = weight.square()
        losses = self._distance(f, true, weight), self.critic.requires_grad_(False)(f, judged, real=True)
        pull, push = (torch.autograd.grad(loss, f)[0] for loss in losses)
        gradient = pull + push * (boldness * pull.norm() / push.norm().clamp_min(1e-12))
        ours = (f * gradient).sum() + 0.3 * ((code - late) @ self.code_metric).square().mean()
        self.critic.requires_grad_(True)
        return ours, self.critic(true, judged, real=True) + self.critic(f.detach(), judged, real=False)


def fit_draft_encoder(
    encoder: DraftEncoder, generator: Generator, fitted: Fitted, samples: int | None, minutes: float, progress: Progress
) -> DraftEncoder:
    """Draw samples until there are `samples` or their share of `minutes` is spent, then train for the rest."""
    wanted = _MOST if samples is None else samples
    drawn, sampling = collect(lambda: draw_portrait(generator, fitted), 1, wanted, minutes * _SAMPLING_SHARE, progress)
    portraits = Portraits.join(drawn)
    drawn.clear()
    encoder.space.load_state_dict(fitted.space.state_dict())
    encoder.feature_scale.copy_(fitted.feature_scale)
    lesson = Lesson(encoder.requires_grad_(), *metrics(generator, fitted, portraits))
    ours, theirs = optimisers_of(encoder, 1.5e-3), torch.optim.Adam(lesson.critic.parameters(), 1e-3, (0.0, 0.99))
    average = AveragedModel(encoder, multi_avg_fn=get_ema_multi_avg_fn(0.99))
    minutes = min(minutes - sampling, minutes * (len(portraits) / _PLENTY) ** 2)
    with torch.enable_grad():
        for spent in schedule([*ours, theirs], minutes, "Fitting the draft encoder", progress):
            losses = lesson(portraits.draw(6).with_more_hair(), _BOLDNESS * min(4 * spent, 1))
            descend(losses[0], *ours)
            descend(losses[1], theirs)
            average.update_parameters(encoder)
    encoder.load_state_dict(average.module.state_dict())
    return frozen(encoder)
