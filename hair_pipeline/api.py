"""The library's public names. The package hands them out as its own."""

from .errors import HairError as HairError
from .latent_files import load_latent as load_latent
from .latent_files import save_latent as save_latent
from .mix import mix as mix
from .models import Models as Models
from .models import load_models as load_models
from .photo.files import read_mask as read_mask
from .photo.files import read_photo as read_photo
from .photo.files import write_photo as write_photo
from .photo.form import as_photo as as_photo
from .photo.form import from_pillow as from_pillow
from .photo.form import to_pillow as to_pillow
from .presets import PRESETS as PRESETS
from .presets import Preset as Preset
from .stages.objective import Shape as Shape
from .transfer import Options as Options
from .transfer import embed_photo as embed_photo
from .transfer import run_stages as run_stages
from .transfer import transfer as transfer
from .values import Latent as Latent
from .values import Photo as Photo
from .values import Result as Result
