"""Where the canvas lies in a photo, and how the head is turned on it."""

import math

import torch
from scipy.optimize import linear_sum_assignment
from scipy.spatial import ConvexHull
from torch import Tensor

from . import canvas
from .imaging import affine
from .imaging.filters import Size, resize
from .networks.faces import LEFT_EYE, MOUTH, RIGHT_EYE

# Landmarks that mirror each other and hardly move with the expression, as (left, right) in the picture.
_PAIRS = (
    (33, 263),  # the outer corners of the eyes
    (133, 362),
    (234, 454),
    (127, 356),
    (93, 323),
    (21, 251),
    (54, 284),
    (116, 345),
    (98, 327),
    (132, 361),
)
SKULL = ((0, -0.37, 0.11), (0.585, 0.555, 0.7))  # an ellipsoid's centre and radii in head space
_FOREHEAD, _UNDER_NOSE = [10, 151, 9], [2, 164]
_TEMPLES, _TEMPLES_APART = ([234, 127, 162, 21], [454, 356, 389, 251]), 1.085  # and their usual distance in head space


def canvas_frame(landmarks: Tensor) -> Tensor:
    """The [2, 3] map from the canvas to the photo of [468, 3] landmarks. Its crop is FFHQ's."""
    left, right, mouth = (landmarks[part, :2].mean(0) for part in (LEFT_EYE, RIGHT_EYE, MOUTH))
    eyes = (left + right) / 2
    across, down = right - left, mouth - eyes
    x = torch.stack([down[1], -down[0]])
    x = x + across * across.dot(x).sign()  # from behind, the eyes change places
    x = x / x.norm() * torch.maximum(2 * across.norm(), 1.8 * down.norm()) / (canvas.CROP / 2)
    y = torch.stack([-x[1], x[0]])
    corner = eyes + 0.1 * down - x * canvas.CENTRE[0] - y * canvas.CENTRE[1]
    return torch.stack([x, y, corner], 1)


def onto_canvas(landmarks: Tensor, to_photo: Tensor) -> Tensor:
    """[468, 3] landmarks from photo pixels to canvas pixels."""
    back = affine.invert(to_photo)
    return torch.cat([affine.move(back, landmarks[:, :2]), landmarks[:, 2:] * affine.zoom(back)], 1)


def widened(to_photo: Tensor) -> Tensor:
    """The map to the photo from the wide canvas."""
    return affine.compose(to_photo, affine.scaling(2, 2, -2 * canvas.WIDE_LEFT, -2 * canvas.WIDE_TOP))


def level(to_photo: Tensor) -> float:
    """Radians by which the photo's horizontal is turned on the canvas. A photo may lie on any of its sides."""
    x, y = affine.invert(to_photo)[:, 1].tolist()
    return -math.remainder(math.atan2(x, y), math.pi / 2)


def lean(to_photo: Tensor) -> float:
    """Canvas pixels across for each one down, as things fall. A head that is tilted far has tilted its body too."""
    angle = -level(to_photo)
    return angle * math.exp(-((angle / 0.6) ** 4))


def at_size(to_photo: Tensor, size: Size) -> Tensor:
    """The map to the photo from the pixels of a picture of the canvas."""
    return affine.compose(to_photo, affine.scaling(canvas.WIDTH / size[1], canvas.HEIGHT / size[0]))


def head_pose(landmarks: Tensor) -> Tensor:
    """The [3, 4] map from head space to canvas x, y and depth, for [468, 3] landmarks on the canvas.

    Head space has its origin between the ears. Its axes run to the picture's right, down and to the
    back of a head that faces the camera, and its unit is half the FFHQ crop.
    """
    left, right = (landmarks[list(side)] for side in zip(*_PAIRS, strict=True))
    x = (right - left).sum(0)
    x = x / x.norm()
    y = landmarks[_UNDER_NOSE].mean(0) - landmarks[_FOREHEAD].mean(0)
    y = y - x * y.dot(x)
    y = y / y.norm()
    axes = torch.stack([x, y, torch.linalg.cross(x, y)], 1) * (canvas.CROP / 2)
    return torch.cat([axes, ((left[2:5] + right[2:5]) / 2).mean(0)[:, None]], 1)


def skull_pose(landmarks: Tensor) -> Tensor:
    """`head_pose`, scaled to the head's width. A canvas is scaled by the eyes and mouth, which say little of that."""
    pose, (left, right) = head_pose(landmarks), (landmarks[side].mean(0) for side in _TEMPLES)
    pose[:, :3] *= (right - left).norm() / (_TEMPLES_APART * canvas.CROP / 2)
    return pose


def rotation(yaw: float, pitch: float, roll: float) -> Tensor:
    """The [3, 3] axes of a head that is turned toward the picture's right, then tipped toward the camera, and then
    rolled clockwise, in radians."""
    about = torch.linalg.cross(torch.eye(3)[None], torch.diag(torch.tensor([pitch, -yaw, roll]))[:, None])
    bowed, turned, rolled = about.matrix_exp()
    return rolled @ bowed @ turned


def posed(points: Tensor, pose: Tensor) -> Tensor:
    """[..., 3] points of head space, under a [3, 4] pose."""
    return points @ pose[:, :3].T + pose[:, 3]


def ear_top(landmarks: Tensor) -> float:
    """The canvas height at which the higher ear begins."""
    return float(landmarks[[127, 356], 1].min())


def below_ears(landmarks: Tensor, device: torch.device, size: Size = canvas.SIZE) -> Tensor:
    """The [1, 1, H, W] picture of the canvas that holds how many canvas pixels lie below the top of the ears."""
    return canvas.positions(size, device)[:, 1:] - ear_top(landmarks)


def off_face(landmarks: Tensor, device: torch.device, size: Size = canvas.SIZE) -> Tensor:
    """The [1, 1, *size] picture of how many canvas pixels lie outside the landmarks' hull. It is negative inside."""
    sides = torch.from_numpy(ConvexHull(landmarks[:, :2].numpy()).equations).float().to(device)[:, :, None, None]
    outside = ((sides[:, :2] * canvas.positions(canvas.CELLS, device)).sum(1) + sides[:, 2]).amax(0)
    return resize(outside[None, None], size)


def off_skull(pose: Tensor, device: torch.device, size: Size = canvas.SIZE) -> Tensor:
    """The same, roughly, for the outline of a usual skull in a [3, 4] pose."""
    centre, radii = torch.tensor(SKULL)
    axes = pose[:2, :3] * radii
    offset = canvas.positions(size, device) - (pose[:2, :3] @ centre + pose[:2, 3]).to(device)[:, None, None]
    scaled = torch.einsum("ij,bjhw->bihw", (axes @ axes.T).inverse().to(device), offset)
    return ((offset * scaled).sum(1, keepdim=True).sqrt() - 1) * float(radii[0]) * canvas.CROP / 2


def yaw(landmarks: Tensor) -> float:
    """Degrees by which the face is turned toward the picture's right."""
    x = head_pose(landmarks)[:, 0]
    return math.degrees(math.atan2(x[2], x[0]))


def mirror_pose(pose: Tensor) -> Tensor:
    """The [..., 3, 4] pose of a head whose canvas is mirrored."""
    signs = torch.tensor([[1, -1, -1, -1], [-1, 1, 1, 1], [-1, 1, 1, 1]], device=pose.device)
    mirrored = pose * signs
    mirrored[..., 0, 3] += canvas.WIDTH
    return mirrored


def mirror_landmarks(landmarks: Tensor) -> Tensor:
    """The [468, 3] landmarks of a mirrored canvas. Each takes the place of its twin on the face's other side."""
    pose = head_pose(landmarks)
    own, flip = (landmarks - pose[:, 3]) @ pose[:, :3], torch.tensor([-1.0, 1, 1])
    twins = linear_sum_assignment(torch.cdist(own, own * flip).square().numpy())[1]
    return landmarks[twins] * flip + torch.tensor([canvas.WIDTH, 0, 0])
