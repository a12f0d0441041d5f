"""Trains the committed heads: `python -m hair_pipeline.training DATA HEAD...`. See docs/training.md."""

import argparse
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path

import torch
from torch import Tensor, nn

from ..fitting.draft_encoder import fit_draft_encoder
from ..fitting.heads import fit_heads
from ..labels import FLESH, Label, among
from ..networks.backbone import Backbone
from ..networks.compact import CompactGenerator
from ..networks.draft_encoder import DraftEncoder
from ..networks.faces import FaceFinder
from ..networks.fitted import Fitted
from ..networks.joiner import Joiner
from ..networks.layers import Module
from ..networks.layout import Layout
from ..networks.painter import Painter
from ..networks.parser import Parser
from ..networks.perceptual import Perceptual
from ..networks.shaper import Shaper
from ..networks.shoulders import ShoulderFinder
from ..networks.tracer import Tracer
from ..values import silent
from ..weights.catalogue import default_folder
from ..weights.fetch import fetch
from ..weights.store import HEADS, head_path, load_head, save_head
from .corpus import Corpus, Shot, gather, london_shots, parsing_shots, street_shots, turned_shots
from .joiner import photos_of, train_joiner
from .layout import train_layout
from .painter import train_painter
from .parser import score_parser, train_parser
from .props import Props
from .shaper import shapes_of, train_shaper
from .tracer import train_tracer
from .turner import Views, score_turner, train_turner

# In this order, on one CPU core. `compact` and `turner` are times on an H100.
MINUTES = {
    "parser": 60,
    "compact": 2.0,
    "layout": 30,
    "tracer": 30,
    "turner": 0.7,
    "painter": 60,
    "shaper": 20,
    "joiner": 25,
    "compact-draft": 70,
}
_JAW = 330  # canvas height


class Workshop:
    """The networks and heads that training draws on, each made when it is first needed."""

    def __init__(self, data: Path, out: Path, device: torch.device, people: int) -> None:
        self.data, self.out, self.device, self.sampled = data, out, device, people
        names = ("compact", "backbone", "vgg", "lpips", "faces")
        self.files = {name: path for model in names for name, path in fetch(model, default_folder()).items()}
        self.faces, self.shoulders = FaceFinder(self.files), ShoulderFinder(self.files)
        self.backbone = Backbone(self.files["dinov2-small.safetensors"]).to(device)
        self.generator = CompactGenerator(self.files).to(device)

    def gather(self, shots: Iterable[Shot], find: Callable[[Tensor], Tensor | None]) -> Corpus:
        return gather(shots, find, self.shoulders, self.device)

    @cached_property
    def parser(self) -> Parser:
        return load_head(Parser(), head_path("parser", self.out)).to(self.device)

    @torch.no_grad()
    def parsed(self, corpus: Corpus) -> Corpus:
        batches = (images / 255 for images in corpus.images.split(8))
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
        return load_head(Fitted(), head_path("compact", self.out)).to(self.device)

    @cached_property
    def generated(self) -> Corpus:
        return self.parsed(self.gather(turned_shots(self.generator, self.fitted, self.sampled), self.faces.in_crop))

    def resumed(self, head: Module, name: str) -> Module:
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
        if name == "layout":
            sources = {self.people: 8, self.crops: 3, self.wide: 1}
            return train_layout(self.resumed(Layout(), name), sources, minutes, silent)
        if name == "tracer":
            sources = {self.people: 2, self.crops: 1, self.wide: 1}
            return train_tracer(self.resumed(Tracer(), name), sources, self.props, minutes, silent)
        if name == "turner":
            turner = train_turner(Views.of(self.wide), Views.of(self.generated), minutes, silent)
            held_out = self.parsed(self.gather(london_shots(self.data, held_out=True), self.faces.largest))
            print("held-out hair IoU after a turn", round(score_turner(turner, Views.of(held_out)), 3))
            return turner
        layout = load_head(Layout(), head_path("layout", self.out)).to(self.device)
        if name == "shaper":
            shapes = torch.cat([shapes_of(corpus, layout) for corpus in (self.street, self.crops, self.wide)])
            return train_shaper(self.resumed(Shaper(), name), shapes, minutes, silent)
        perceptual = Perceptual(self.files["vgg16-convolutions.safetensors"], self.files["lpips-vgg.pth"])
        return train_painter(
            self.resumed(Painter(), name), self.people, self.crops, layout, perceptual.to(self.device), minutes, silent
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m hair_pipeline.training", description=__doc__)
    parser.add_argument("data", type=Path, help="folder with parsing/, street/, hair/, london/ and cases.csv")
    parser.add_argument("heads", nargs="+", choices=MINUTES)
    parser.add_argument("--out", type=Path, default=HEADS, help="where heads are written, and earlier ones read")
    parser.add_argument("--minutes", type=float, help="training time for each head")
    parser.add_argument("--people", type=int, default=500, help="generated people to train on")
    parser.add_argument("--device", type=torch.device, default="cuda" if torch.cuda.is_available() else "cpu")
    args = parser.parse_args()
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    workshop = Workshop(args.data, args.out, args.device, args.people)
    for name in args.heads:
        print(f"training {name}", flush=True)
        save_head(workshop.train(name, args.minutes or MINUTES[name]), head_path(name, args.out))


if __name__ == "__main__":
    main()
