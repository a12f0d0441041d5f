"""The library's public names. The package hands them out as its own."""

from .errors import HairError as HairError
from .haircuts import haircut_of as haircut_of
from .io.files import read_mask as read_mask
from .io.files import read_photo as read_photo
from .io.files import write_photo as write_photo
from .io.form import as_photo as as_photo
from .io.form import from_pillow as from_pillow
from .io.form import to_pillow as to_pillow
from .latent_files import load_latent as load_latent
from .latent_files import save_latent as save_latent
from .mix import mix as mix
from .models import Models as Models
from .models import load_models as load_models
from .pipeline import Options as Options
from .pipeline import embed_photo as embed_photo
from .pipeline import run_stages as run_stages
from .pipeline import transfer as transfer
from .presets import PRESETS as PRESETS
from .presets import Preset as Preset
from .stages.objective import Shape as Shape
from .values import Latent as Latent
from .values import Photo as Photo
from .values import Result as Result
