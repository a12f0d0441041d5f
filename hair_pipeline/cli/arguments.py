"""The command's flags. Importing this needs no torch."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn, get_args

from ..changes import Restyle
from ..errors import HairError
from ..io.paths import as_stored
from ..presets import DEFAULT_PRESET, PRESETS, Mirror
from ..shades import SHADES, from_hex, shade
from ..text import printable
from ..weights.catalogue import DEFAULT_GENERATOR, FOLDER_VARIABLE

_INPUT = "a photo, or a latent saved by `embed`"
_MASK = "white on black, stretched over its photo"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


def parse(argv: Sequence[str]) -> Namespace:
    """The parsed command line. `command` is the name of the module in this package that runs it."""
    parser = _Parser(prog="hair-transfer", description="Give the person in one photo the hair from another.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *flags: Callable[[ArgumentParser], None]) -> ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        for add in flags:
            add(subparser)
        subparser.add_argument("-q", "--quiet", action="store_true", help="show only notes and errors")
        return subparser

    transferring = (_embedding, _controls, _restyling, _networks, _overwrite)
    run = command("run", "transfer a hairstyle between two photos", _run, *transferring)
    command("batch", "run many pairs, from a CSV or from two folders", _batch, *transferring)
    command("embed", "save a photo as a latent, to use again without embedding it", _embed, _embedding, _networks)
    command("models", "download the models ahead of time, and check them", _folder)
    command("fit", "fit the heads that a generator needs, from its own samples", _fit, _networks)
    evaluate = command(
        "evaluate", "score the method, its ablations and baselines on a folder of photos", _networks, _overwrite
    )
    if list(argv[:1]) == ["evaluate"]:  # the other commands need not import the evaluation
        from ..evaluation.command import add_arguments

        add_arguments(evaluate)

    args = parser.parse_args(argv)
    if args.command in ("run", "batch"):
        args.restyle = _restyle(commands.choices[args.command], args)
    if args.command == "run":
        _check_run(run, args)
    dyeing = args.command in ("run", "batch") and (args.roots or args.colour_mask or args.colour_strength != 1)
    if dyeing and args.colour is None and args.take != "color":
        parser.error("--roots, --color-mask and --color-strength need --color, or --take color")
    if getattr(args, "mask_mode", None) and args.mask is None:
        parser.error("--mask-mode needs --mask")
    return args


def _restyle(parser: ArgumentParser, args: Namespace) -> Restyle | None:
    """The flags for one's own hair, if any is given."""
    try:
        change = Restyle(args.shorten, args.volume, args.flip_parting, args.bald)
    except HairError as error:
        parser.error(str(error))
    return None if change == Restyle() else change


def _check_run(run: ArgumentParser, args: Namespace) -> None:
    if args.layers and (args.reference is None or args.take == "color" or args.restyle):
        run.error("--layers needs a haircut from a REFERENCE, and no change after it such as --shorten")
    if args.reference is None and args.take == "fringe":
        run.error("--take fringe needs a REFERENCE")
    if args.reference is None and (args.reference_mask or args.other_view):
        run.error("--reference-mask and --other-view need a REFERENCE")
    if args.reference is None and args.colour is None:
        if args.restyle is None:
            run.error("give a REFERENCE, or --color to change only the colour, or a change such as --shorten")
        if args.stages or args.mask:
            run.error("--stages and --mask need a REFERENCE or --color")


def _run(parser: ArgumentParser) -> None:
    parser.add_argument("source", type=_path, metavar="SOURCE", help=f"who gets new hair: {_INPUT}")
    parser.add_argument(
        "reference", type=_path, nargs="?", metavar="REFERENCE", help="shows the hair; leave it out to only recolour"
    )
    _output(parser, "OUT", "the picture to write: .png, .jpg, .webp or .tif")
    parser.add_argument("--reference-mask", type=_path, metavar="FILE", help=f"the reference's hair: {_MASK}")
    parser.add_argument(
        "--other-view",
        type=_path,
        action="append",
        default=[],
        metavar="FILE",
        help="the same haircut from another side; may be repeated",
    )
    parser.add_argument("--stages", type=_path, metavar="DIR", help="also write the intermediates and masks there")
    parser.add_argument(
        "--layers", type=_path, metavar="DIR", help="also write plate.png, shadow.png and hair.png there"
    )


def _restyling(parser: ArgumentParser) -> None:
    own = parser.add_argument_group("changes to the hair, with no reference or after a transfer")
    own.add_argument("--shorten", type=float, default=0, metavar="CM", help="take off this many centimetres")
    own.add_argument("--volume", type=float, default=1, metavar="X", help="from 0.5 to 2; 1 is as it is")
    own.add_argument("--flip-parting", action="store_true", help="mirror the haircut")
    own.add_argument("--bald", action="store_true", help="remove all of the hair")


def _batch(parser: ArgumentParser) -> None:
    parser.add_argument(
        "pairs",
        type=_path,
        metavar="PAIRS.csv|SOURCES",
        help="a CSV of source, reference and optionally output and caption; or a folder of sources, or one",
    )
    parser.add_argument(
        "references", type=_path, nargs="?", metavar="REFERENCES", help="with SOURCES: a folder of references, or one"
    )
    _output(parser, "DIR", "the folder for the results; those already done there are skipped")
    parser.add_argument("--sheet", action="store_true", help="also make pages to print, for each source")
    parser.add_argument("--first", type=_whole(1), metavar="N", help="run only the first N pairs")
    parser.add_argument("--encoding", metavar="NAME", help="the CSV's encoding, if it is not Unicode")


def _embed(parser: ArgumentParser) -> None:
    parser.add_argument("photo", type=_path, metavar="PHOTO", help="the photo to embed")
    _output(parser, "OUT.safetensors", "the file to write; it holds the whole photo, unless --haircut")
    parser.add_argument(
        "--haircut", action="store_true", help="keep only the hair: a small file for use as a reference, fit to share"
    )
    parser.add_argument("--hair-mask", type=_path, metavar="FILE", help=f"the hair: {_MASK}")


def _fit(parser: ArgumentParser) -> None:
    parser.add_argument("--samples", type=_whole(1), metavar="N", help="how many generated faces to learn from")


def _output(parser: ArgumentParser, metavar: str, summary: str) -> None:
    parser.add_argument("-o", "--output", type=_path, required=True, metavar=metavar, help=summary)


def _overwrite(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="also replace files that you changed, or that this command did not write",
    )


def _embedding(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--preset", choices=PRESETS, default=DEFAULT_PRESET, help="how hard to work (default: %(default)s)"
    )
    parser.add_argument(
        "--face", type=_whole(1), metavar="N", help="which face, from 1, left to right (default: the largest)"
    )


def _controls(parser: ArgumentParser) -> None:
    parser.add_argument("--reference-face", type=_whole(1), metavar="N", help="the same for the reference")
    group = parser.add_argument_group("hair")
    group.add_argument(
        "--take",
        type=lambda word: word.replace("colour", "color"),
        choices=("both", "shape", "color", "fringe"),
        default="both",
        help="what comes from the reference (default: %(default)s)",
    )
    group.add_argument(
        "--color",
        "--colour",
        dest="colour",
        type=_colour,
        metavar="PHOTO|NAME|#rrggbb",
        help="take the colour from this photo or latent, or use this one. Names: " + ", ".join(SHADES),
    )
    group.add_argument("--roots", type=_plain_colour, metavar="NAME|#rrggbb", help="another colour at the roots")
    group.add_argument(
        "--color-mask", "--colour-mask", dest="colour_mask", type=_path, metavar="FILE", help=f"dye only this: {_MASK}"
    )
    group.add_argument(
        "--color-strength",
        "--colour-strength",
        dest="colour_strength",
        type=_share,
        default=1.0,
        metavar="X",
        help="from 0 to 1 (default: 1)",
    )
    group.add_argument("--mask", type=_path, metavar="FILE", help="white on black, stretched over the source photo")
    group.add_argument(
        "--mask-mode", choices=("replace", "add", "remove"), help="what it does to the hair's shape (default: replace)"
    )
    group.add_argument(
        "--detail",
        type=_share,
        default=1.0,
        metavar="X",
        help="how much of the reference's own detail is kept, from 0 to 1 (default: 1)",
    )
    group.add_argument(
        "--mirror",
        choices=get_args(Mirror),
        default="never",
        help="mirror the reference, which moves its parting; auto: where that pose is much nearer (default: never)",
    )
    group.add_argument("--keep-hat", action="store_true", help="keep the source's hat, rather than replacing it")
    group.add_argument(
        "--remove-headscarf", action="store_true", help="replace the source's headscarf, rather than keeping it"
    )
    group.add_argument(
        "--skip", choices=("align", "inpaint"), action="append", default=[], help="leave a stage out; may be repeated"
    )


def _folder(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--models",
        type=_path,
        metavar="DIR",
        help=f"the models folder (default: ${FOLDER_VARIABLE}, or else in your cache folder)",
    )
    parser.add_argument(
        "--generator",
        default=DEFAULT_GENERATOR,
        metavar="NAME",
        help="compact (the default), stylegan2-ffhq, or the file name of a checkpoint in the models folder",
    )


def _networks(parser: ArgumentParser) -> None:
    _folder(parser)
    parser.add_argument("--device", help="such as cpu, cuda, cuda:1 or mps (default: the best available)")
    parser.add_argument(
        "--seed", type=_whole(0), default=0, metavar="N", help="a run repeats for a seed (default: %(default)s)"
    )


def _path(text: str) -> Path:
    if not text:
        raise ArgumentTypeError("the name is empty")
    return as_stored(text)


def _whole(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) < 2**63):
            raise ArgumentTypeError(f"{text!r} is not a whole number from {least} to 2**63 - 1")
        return int(text)

    return whole_number


def _share(text: str) -> float:
    if not re.fullmatch(r"0?\.[0-9]+|0|1(\.0+)?", text):
        raise ArgumentTypeError(f"{text!r} is not a number from 0 to 1")
    return float(text)


def _colour(text: str) -> Path | tuple[float, ...]:
    """The # is optional, because shells take it for a comment."""
    if as_stored(text).is_file():
        return _path(text)
    if named := shade(text):
        return named
    if not re.fullmatch(r"#[^./\\]*|[0-9a-fA-F]{6}", text):
        return _path(text)
    if not re.fullmatch(r"#?[0-9a-fA-F]{6}", text):
        raise ArgumentTypeError(f"{text!r} is neither a file nor a colour such as '#8b4513'")
    return from_hex(text)


def _plain_colour(text: str) -> tuple[float, ...]:
    if isinstance(colour := _colour(text), Path):
        raise ArgumentTypeError(f"{text!r} is neither the name of a shade nor a colour such as '#8b4513'")
    return colour
