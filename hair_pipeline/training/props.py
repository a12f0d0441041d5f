"""What training pictures are dressed with: real wigs, fabrics and scenery, and drawn strands."""

from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..fitting.augment import chance, clouds, jitter, relight, uniform
from ..imaging.filters import Size, blur, erode, resize, size_of, smoothstep
from ..imaging.sampling import read_at, splatted
from ..io.files import read_photo
from ..labels import Label, among
from .corpus import Corpus

_WIG = 320  # pixels along the longer side of a stored wig
_SWATCH = 160  # canvas pixels of a street photo, which has about 70 of its own there
_STEPS = 160  # points on a strand


@dataclass(frozen=True, eq=False)
class Props:
    wigs: Tensor  # [N, 4, _WIG, _WIG] uint8 RGBA, each centred across and flush with the top
    fabrics: Tensor  # [N, 3, _SWATCH, _SWATCH] uint8
    scenery: Tensor  # the same

    @staticmethod
    def of(data: Path, street: Corpus) -> Props:
        wigs = torch.cat([_wig(path) for path in sorted((data / "hair" / "images").iterdir())])
        return Props(
            wigs.to(street.poses.device), *(_swatches(street, part) for part in (Label.CLOTHES, Label.BACKGROUND))
        )


def mask_of(path: Path) -> Tensor:
    return read_photo(path.parents[1] / "masks" / f"{path.stem}.png").pixels[:, :1]


def _wig(path: Path) -> Tensor:
    """One of Figaro1k's heads of hair, with the mask that its authors drew. That takes in a rim of backdrop."""
    wig = torch.cat([read_photo(path).pixels, blur(erode(mask_of(path), 2), 1.4)], 1)
    height, width = (round(side * _WIG / max(size_of(wig))) for side in size_of(wig))
    left = (_WIG - width) // 2
    return F.pad(resize(wig, (height, width)), (left, _WIG - width - left, 0, _WIG - height)).mul(255).round().byte()


def _swatches(street: Corpus, part: Label) -> Tensor:
    """From each photo that has one, a square that shows nothing but this part."""
    swatches = []
    for image, labels, inside in zip(street.images, street.labels, street.inside, strict=True):
        shares = F.avg_pool2d(((labels == part) & inside).float(), 8)
        whole = (F.avg_pool2d(shares, _SWATCH // 8, 1)[0] > 0.985).nonzero()
        if len(whole):
            top, left = (8 * whole[int(torch.randint(len(whole), ()))]).tolist()
            swatches.append(image[:, top : top + _SWATCH, left : left + _SWATCH])
    return torch.stack(swatches)


def _drawn(stock: Tensor, count: int) -> Tensor:
    return stock[torch.randint(len(stock), (count,), device=stock.device)] / 255


def tiled(swatches: Tensor, like: Tensor) -> Tensor:
    """[B, 3, H, W] of mirrored swatches, mostly at the size where they are sharp."""
    small = resize(_drawn(swatches, len(like)), (_SWATCH // 2, _SWATCH // 2))
    at = jitter(like, size_of(like), (0.8, 1.8), 0.3, _SWATCH) + 6 * clouds(like, 2, 6)
    return relight(read_at(small, (at * (4 / _SWATCH)).permute(0, 2, 3, 1), padding="reflection"), 0.7)


def wig_on(wigs: Tensor, at: Tensor) -> tuple[Tensor, Tensor]:
    """The RGB and the alpha of random wigs that hang from a head, at [B, 2, H, W] canvas positions."""
    side = uniform(at, 260, 560)
    top = uniform(at, 75, 130) - chance(at, 0.2) * uniform(at, 0, 110) + chance(at, 0.25) * uniform(at, 0, 180)
    middle = canvas.CENTRE[0] + uniform(at, -70, 70)
    x, y = (at + 7 * clouds(at, 2, 6)).split(1, 1)
    grid = torch.cat([(x - middle) / (side * uniform(at, 0.7, 1.1)) * 2, (y - top) / side * 2 - 1], 1)
    wig = read_at(_drawn(wigs, len(at)), grid.permute(0, 2, 3, 1))
    return wig[:, :3], wig[:, 3:]


def plaits(at: Tensor) -> Tensor:
    """The mask of a few long bands, as wide as locs or braids, at [1, 2, H, W] canvas positions."""
    at = at.expand(int(torch.randint(1, 6, ())), -1, -1, -1)
    x, y = (at + 6 * clouds(at, 2, 5) + 1.2 * clouds(at, 2, 50)).split(1, 1)
    root = canvas.CENTRE[0] + (2 * chance(at, 0.5) - 1) * uniform(at, 62, 100)
    middle = root + (y - canvas.CENTRE[1]) * uniform(at, -0.3, 0.3)
    width = uniform(at, 1.2, 3.2).exp() * smoothstep(y - uniform(at, 380, 640), 0, -40) * smoothstep(y, 150, 190)
    return (width - (x - middle).abs()).clamp(0, 1).amax(0, keepdim=True)


def cords(like: Tensor) -> Tensor:
    """[B, 1, H, W] opacity of thin lines that are no hair: straight like joints in a wall, or round like a chain."""
    at = jitter(like, size_of(like), (1, 1), 3.2, 70, like.new_zeros(2, 1, 1))
    pitch, half = uniform(like, 30, 150, 2), uniform(like, 0.3, 1.6)
    joints = (at % pitch - pitch / 2).abs().amin(1, keepdim=True)
    ring = (at[:, :1].hypot(at[:, 1:] * uniform(like, 0.6, 1)) - uniform(like, 20, 90)).abs()
    links = 1 - uniform(like, 0, 0.6) * clouds(like, 1, 90).sigmoid()
    return (half + 0.5 - joints.lerp(ring, chance(like, 0.6))).clamp(0, 1) * links


def hair_texture(wigs: Tensor, like: Tensor) -> tuple[Tensor, Tensor]:
    """The middles of random wigs, mirrored over [B, 3, H, W], and the mask of where that is hair."""
    middle = _drawn(wigs, len(like))[..., _WIG // 8 : _WIG // 2 + _WIG // 8, 3 * _WIG // 8 : 5 * _WIG // 8]
    at = jitter(like, size_of(like), (0.8, 1.4), 0.3, _WIG) + 8 * clouds(like, 2, 6)
    grid = at.permute(0, 2, 3, 1) * at.new_tensor([8 / _WIG, 4 / _WIG])
    wig = read_at(middle, grid, padding="reflection")
    return wig[:, :3], wig[:, 3:]


def _strands(hair: Tensor, locks: int, size: Size) -> Tensor:
    """The ink of locks that leave a [1, 1, H, W] mask of hair. A lock is one hair, or many that fan out."""
    soft = blur(hair, 2.5)[0, 0]
    slope_y, slope_x = torch.gradient(soft)
    roots = (slope_x.hypot(slope_y) + 1e-9).flatten().multinomial(locks, replacement=True)
    dice = torch.randn(8, locks, 1, device=hair.device)
    outward = -torch.stack([slope_x, slope_y], 2).flatten(0, 1)[roots]
    way = F.normalize(outward) + torch.cat([0.6 * dice[0], 0.6 * dice[1] + 1], 1)
    done = torch.linspace(0, 1, _STEPS, device=hair.device)
    length = (40 * (0.6 * dice[2]).exp()).clamp_max(_STEPS)
    wave = torch.rand(()) ** 2 * 1.3 * (done * length / (7 * (0.5 * dice[3]).exp()) + 3 * dice[4]).sin()
    angle = way[:, 1:].atan2(way[:, :1]) + 0.9 * dice[5] * done + 0.7 * dice[6] * done * (2 * done - 1) + wave
    points = torch.stack([roots % size[1], roots // size[1]], 1)[:, None] - 4 * F.normalize(outward)[:, None]
    points = points + (torch.stack([angle.cos(), angle.sin()], 2) * (length / _STEPS)[..., None]).cumsum(1)

    lock = torch.arange(locks, device=hair.device).repeat_interleave((1.8 * dice[7, :, 0]).exp().clamp(1, 40).long())
    own = torch.randn(2, len(lock), 1, 2, device=hair.device)
    points = points[lock] + 1.3 * own[0] + 2 * own[1] * done[:, None]
    ends = 0.6 + 0.5 * torch.rand(len(lock), 1, device=hair.device)
    ink = (0.3 * (0.5 * own[0, :, :, 0]).exp()) * smoothstep(done / ends, 1, 0.6) * length[lock] / _STEPS
    within = ((points > 0) & (points < points.new_tensor(size[::-1]))).all(2)
    return splatted(points[within], ink[within], size)


def loose_strands(hair: Tensor, most: int) -> Tensor:
    """[B, 1, H, W] opacity of up to `most` locks and single hairs that leave each [B, 1, H, W] mask."""
    counts = (most * torch.rand(len(hair)) ** 2).long().add(1).tolist()
    ink = torch.cat([_strands(one, count, size_of(hair)) for one, count in zip(hair.split(1), counts, strict=True)])
    return 1 - (-ink.lerp(blur(ink, 0.8), uniform(ink, 0, 1))).exp()


def _borrowed_hair(heads: Corpus, size: Size) -> Tensor:
    """[B, 1, *size] masks of these people's hair on the canvas, moved about, often larger and often longer."""
    hair = among(heads.labels[..., ::2, ::2], Label.HAIR, Label.HAT)
    step = canvas.WIDTH / size[1]
    at = jitter(hair, size, (0.95 / step, 1.3 / step), 0.12, 12)
    at = at + 6 * clouds(at, 2, 7)
    cheek = canvas.CENTRE[1] + 10
    lowered = at[:, 1:].minimum(cheek + (at[:, 1:] - cheek) * uniform(hair, 0.25, 1.2).clamp_max(1))
    return canvas.sample(hair, torch.cat([at[:, :1], lowered], 1), "nearest")


def worn_over(labels: Tensor, donors: Corpus) -> Tensor:
    """The mask of what other people's hair hides of [B, 1, h, w] labels of the canvas. Some hangs behind the body."""
    first, second = (_borrowed_hair(donors.draw(len(labels), donors.lengths), size_of(labels)) for _ in range(2))
    left = canvas.positions(size_of(labels), labels.device)[:, :1] < canvas.CENTRE[0]
    behind = chance(first, 0.3).where(left, chance(first, 0.3)) * among(labels, Label.NECK, Label.CLOTHES)
    second = second * chance(first, 0.7) * among(labels, Label.BACKGROUND).maximum(chance(first, 0.4))
    return (first * (1 - behind)).maximum(second)
