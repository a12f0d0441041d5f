"""Trains the committed heads: `python -m hair_pipeline.training DATA HEAD...`. See docs/training.md."""

import argparse
import heapq
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor, nn

from .. import canvas
from ..evaluation.hairfit import HairFit
from ..evaluation.stylefusion import StyleFusion
from ..evaluation.trained import FOLDER, weights_of
from ..fitting.draft_encoder import fit_draft_encoder
from ..fitting.heads import fit_heads
from ..hair.posing import HeadFinder
from ..imaging.filters import resize
from ..labels import FLESH, Label, among
from ..networks.backbone import Backbone
from ..networks.body import BodyFinder
from ..networks.compact import CompactGenerator
from ..networks.draft_encoder import DraftEncoder
from ..networks.faces import FaceFinder
from ..networks.fitted import Fitted
from ..networks.joiner import Joiner
from ..networks.layout import Layout
from ..networks.meter import Meter
from ..networks.painter import Painter
from ..networks.parser import Parser
from ..networks.perceptual import Perceptual
from ..networks.poser import Poser
from ..networks.tracer import Tracer
from ..networks.turner import Turner
from ..values import Photo, silent
from ..weights.catalogue import default_folder
from ..weights.fetch import fetch
from ..weights.store import HEADS, head_path, load_head, save_head
from .corpus import Corpus, Shot, gather, london_shots, parsing_shots, street_shots
from .hairfit import train_hairfit
from .joiner import photos_of, train_joiner
from .layout import train_layout
from .meter import train_meter
from .painter import train_painter
from .parser import score_parser, train_parser
from .poser import train_poser, usual_face
from .props import Props
from .stylefusion import train_stylefusion
from .swatch import fit_swatch
from .tracer import train_tracer
from .turner import score_turner, train_turner
from .views import Views, grown_views, real_views

# In this order, on one CPU core. `compact` is a time on an H100.
MINUTES = {
    "parser": 60,
    "compact": 2.0,
    "layout": 30,
    "tracer": 30,
    "poser": 5,
    "turner": 90,
    "painter": 60,
    "joiner": 25,
    "meter": 40,
    "swatch": 1,
    "compact-draft": 70,
    "hairfit": 12,
    "stylefusion": 5,
}
_JAW = 330  # canvas height


class Workshop:
    """The networks and heads that training draws on, each made when it is first needed."""

    def __init__(self, data: Path, out: Path, device: torch.device, haircuts: int) -> None:
        self.data, self.out, self.device, self.haircuts = data, out, device, haircuts
        names = ("compact", "backbone", "vgg", "lpips", "faces")
        self.files = {name: path for model in names for name, path in fetch(model, default_folder()).items()}
        self.faces, self.body = FaceFinder(self.files), BodyFinder(self.files)
        self.backbone = Backbone(self.files["dinov2-small.safetensors"]).to(device)
        self.generator = CompactGenerator(self.files).to(device)

    def gather(self, shots: Iterable[Shot], find: Callable[[Tensor], Tensor | None]) -> Corpus:
        return gather(shots, find, self.body, self.device)

    def trained[Module: nn.Module](self, head: Module, name: str) -> Module:
        return load_head(head, head_path(name, self.out)).to(self.device)

    @cached_property
    def parser(self) -> Parser:
        return self.trained(Parser(), "parser")

    @torch.no_grad()
    def parsed(self, corpus: Corpus) -> Corpus:
        batches = (resize(images / 255, canvas.SIZE) for images in corpus.images.split(8))
        labels = torch.cat([self.parser(self.backbone(x), x).argmax(1, keepdim=True).byte() for x in batches])
        return replace(corpus, labels=labels * corpus.inside)

    @cached_property
    def crops(self) -> Corpus:
        return self.gather(parsing_shots(self.data, held_out=False), self.faces.in_crop)

    @cached_property
    def wide(self) -> Corpus:
        return self.parsed(self.gather(london_shots(self.data, held_out=False), self.faces.largest))

    @cached_property
    def street(self) -> Corpus:
        find = lru_cache(maxsize=1)(self.faces.largest)  # each photo is asked about twice in a row
        return self.gather(street_shots(self.data, find), find)

    @cached_property
    def people(self) -> Corpus:
        """The street photos, with the parser's labels on the head: their own know no ears, eyes or brows."""
        drawn, found = self.street.labels, self.parsed(self.street).labels
        head = among(found, *FLESH, Label.HAIR, Label.EARRING) * (1 - among(drawn, Label.CLOTHES, Label.HAT))
        head[..., _JAW:, :] = 0
        return replace(self.street, labels=found.where(head > among(drawn, Label.HAIR) * (found == Label.NECK), drawn))

    @cached_property
    def props(self) -> Props:
        return Props.of(self.data, self.street)

    @cached_property
    def fitted(self) -> Fitted:
        return self.trained(Fitted(), "compact")

    def london(self, held_out: bool) -> Corpus:
        """All five views of each sitter, which takes the poser."""
        finder = HeadFinder(self.backbone, self.parser, self.trained(Poser(), "poser"))
        shots = (london_shots(self.data, held_out, folder) for folder in ("london", "london-profiles"))
        return self.parsed(
            self.gather(
                heapq.merge(*shots, key=lambda shot: shot[0]), lambda one: finder(Photo(one), self.faces.largest(one))
            )
        )

    @cached_property
    def grown(self) -> Views:
        face = usual_face(self.crops)
        return Views.join([grown_views(number, face) for number in range(self.haircuts)], self.device)

    def views(self, corpus: Corpus) -> Views:
        return real_views(corpus, self.trained(Layout(), "layout"))

    def resumed[Module: nn.Module](self, head: Module, name: str) -> Module:
        """A head that is already in the output folder goes on learning."""
        path = head_path(name, self.out)
        return (load_head(head, path).requires_grad_() if path.is_file() else head).to(self.device)

    def train(self, name: str, minutes: float) -> nn.Module:
        if name == "parser":
            parser = train_parser(
                self.resumed(Parser(), name), self.crops, self.street, self.props, self.backbone, minutes, silent
            )
            print("held-out IoU", score_parser(parser, self.backbone, self.faces, parsing_shots(self.data, True)))
            return parser
        if name == "compact":
            return fit_heads(self.generator, self.backbone, self.parser, self.faces, None, minutes, silent)
        if name == "compact-draft":
            encoder = self.resumed(DraftEncoder(), name)
            return fit_draft_encoder(encoder, self.generator, self.fitted, None, minutes, silent)
        if name == "joiner":
            photos = torch.cat([photos_of(self.crops), photos_of(self.street)])
            return train_joiner(self.resumed(Joiner(), name), photos, minutes, silent)
        if name == "meter":
            photos = torch.cat([photos_of(corpus) for corpus in (self.crops, self.street, self.london(held_out=False))])
            return train_meter(self.resumed(Meter(), name), photos, minutes, silent)
        if name == "hairfit":
            crops = self.gather(islice(parsing_shots(self.data, held_out=False), 300), self.faces.in_crop)
            return train_hairfit(HairFit().to(self.device), {self.wide: 4, crops: 2}, minutes, silent)
        if name == "stylefusion":
            return train_stylefusion(StyleFusion().to(self.device), self.generator, self.fitted, minutes, silent)
        if name == "swatch":
            return fit_swatch(self.data)
        if name == "layout":
            sources = {self.people: 8, self.crops: 3, self.wide: 1}
            return train_layout(self.resumed(Layout(), name), sources, minutes, silent)
        if name == "tracer":
            sources = {self.people: 2, self.crops: 1, self.wide: 1}
            return train_tracer(self.resumed(Tracer(), name), sources, self.props, minutes, silent)
        if name == "poser":
            poser = self.resumed(Poser(), name)
            poser.face.copy_(usual_face(self.crops))
            real = {self.views(corpus): 1 for corpus in (self.crops, self.people, self.wide)}
            return train_poser(poser, {self.grown: 12, **real}, minutes, silent)
        if name == "turner":
            counts = {self.london(held_out=False): 2, self.street: 1, self.crops: 1}
            views = {self.views(corpus): count for corpus, count in counts.items()}
            turner = train_turner(self.resumed(Turner(), name), {self.grown: 4, **views}, minutes, silent)
            print("held-out hair IoU after a turn", round(score_turner(turner, self.views(self.london(True))), 3))
            return turner
        vgg = Perceptual(self.files["vgg16-convolutions.safetensors"], self.files["lpips-vgg.pth"]).to(self.device)
        layout = self.trained(Layout(), "layout")
        return train_painter(self.resumed(Painter(), name), self.people, self.crops, layout, vgg, minutes, silent)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m hair_pipeline.training", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of photos that docs/training.md describes")
    parser.add_argument("heads", nargs="+", choices=MINUTES)
    parser.add_argument("--out", type=Path, default=HEADS, help="where heads are written, and earlier ones read")
    parser.add_argument("--minutes", type=float, help="training time for each head")
    parser.add_argument("--haircuts", type=int, default=1500, help="grown haircuts to train on")
    parser.add_argument("--device", type=torch.device, default="cuda" if torch.cuda.is_available() else "cpu")
    args = parser.parse_args()
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    workshop = Workshop(args.data, args.out, args.device, args.haircuts)
    for name in args.heads:
        print(f"training {name}", flush=True)
        baseline = weights_of(name, workshop.generator.name, FOLDER if args.out == HEADS else args.out)
        save_head(workshop.train(name, args.minutes or MINUTES[name]), baseline or head_path(name, args.out))


if __name__ == "__main__":
    main()
