"""The project as users get it: a wheel, a git URL, and the Comfy Registry's archive."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import hair_pipeline
from hair_pipeline import examples, read_photo

ROOT = Path(__file__).parents[1]


def output_of(*command, cwd):
    finished = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A new git repository of the files as they are now."""
    folder = tmp_path_factory.mktemp("packaging") / "a clone"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build"))
    for name in (".gitignore", ".comfyignore"):
        shutil.copy(ROOT / name, folder)
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for step in ("init --quiet", "add --all", "commit --quiet --message Test"):
        output_of(*git, *step.split(), cwd=folder)
    return folder


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_outside_the_checkout_the_command_runs(repository, tmp_path, models, origin):
    venv.create(tmp_path / "env", symlinks=True)
    python = tmp_path / "env" / "bin" / "python"
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    # This lends torch and the rest. It does not lend the editable install, which is itself a .pth file.
    (packages / "lent.pth").write_text(sysconfig.get_path("purelib"))
    offline = ("--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir")
    requirement = f"git+{repository.as_uri()}"
    if origin == "wheel":
        output_of(python, "-m", "pip", "wheel", *offline, repository, cwd=tmp_path)
        (requirement,) = tmp_path.glob("*.whl")
    output_of(python, "-m", "pip", "install", *offline, "--ignore-installed", requirement, cwd=tmp_path)

    assert {path.name for path in packages.iterdir() if "." not in path.name} == {"hair_pipeline"}
    found = output_of(python, "-c", "import hair_pipeline; print(hair_pipeline.__file__)", cwd=tmp_path)
    assert Path(found.strip()).is_relative_to(packages)
    photos = [packages / "hair_pipeline/examples" / examples.path(name).name for name in ("short-dark", "long-blonde")]
    output_of(python.with_name("hair-transfer"), "run", *photos, "-o", "out.png", "--preset", "fast", cwd=tmp_path)
    change = read_photo(tmp_path / "out.png").pixels - read_photo(photos[0]).pixels
    assert 0.02 < (change.abs().amax(1) > 0.1).float().mean() < 0.7


def test_the_registrys_archive_is_small_and_complete(repository):
    tracked = set(output_of("git", "ls-files", "-z", cwd=repository).split("\0")) - {""}
    ignored = set(output_of("git", "ls-files", "-zci", "--exclude-from=.comfyignore", cwd=repository).split("\0"))
    archive = tracked - ignored
    needed = ("__init__.py", "hair_pipeline/", "nodes/", "web/", "example_workflows/", "subgraphs/", "requirements.txt")
    baselines = {name for name in tracked if name.startswith("hair_pipeline/evaluation/weights/")}
    assert {name for name in tracked if name.startswith((*needed, "pyproject.toml", "LICENSE"))} - archive == baselines
    assert len(baselines) == 2
    assert not any(name.startswith(("tests/", "benchmarks/")) for name in archive)
    assert sum((repository / name).stat().st_size for name in archive) < 50e6


def test_requirements_are_in_step_and_leave_comfyuis_packages_alone():
    listed = [Requirement(line) for line in (ROOT / "requirements.txt").read_text().splitlines()]
    declared = list(map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]))
    assert listed == declared
    assert not any(each.specifier for each in listed)


def test_no_shipped_source_imports_by_name_or_touches_what_is_the_hosts():
    """The Registry's scanner flags the first two. The others change the whole process, or are torch's private names."""
    unwanted = re.compile(
        r"os\.environ|importlib|__import__|os\.dup2|cudnn\.flags|sdpa_kernel|torch\.set_(?!grad)|torch(\.\w+)*\._[a-zA-Z]"
    )
    sources = [ROOT / "__init__.py", *ROOT.glob("nodes/**/*.py"), *ROOT.glob("hair_pipeline/**/*.py")]
    assert [(path.name, found[0]) for path in sources if (found := unwanted.search(path.read_text()))] == []


def test_the_install_keeps_the_projects_root_off_the_path(tmp_path):
    paths = output_of(sys.executable, "-c", "import sys; print(*sys.path, sep='\\n')", cwd=tmp_path)
    assert not any(os.path.exists(path) and ROOT.samefile(path) for path in paths.splitlines())


def test_every_export_is_there_and_the_functions_are_not_hidden_by_their_modules():
    from hair_pipeline.mix import mix
    from hair_pipeline.pipeline import transfer

    assert (hair_pipeline.transfer, hair_pipeline.mix) == (transfer, mix)
    assert all(getattr(hair_pipeline, name) is not None for name in hair_pipeline.__all__)
    assert not hasattr(hair_pipeline, "scissors")
