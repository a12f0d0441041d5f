"""The library's imports run one way, also for type checking and inside functions."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PROGRAMS = ("cli", "evaluation", "training", "batch", "__main__")


@pytest.fixture(scope="module")
def imports():
    """For each module of the library, those that it imports."""
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in ROOT.glob("hair_pipeline/**/*.py")
    }

    def named_in(path):
        package = ".".join(path.parent.relative_to(ROOT).parts)
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from (name if (name := f"{base}.{alias.name}") in paths else base for alias in node.names)

    return {module: set(named_in(path)) & set(paths) for module, path in paths.items()}


def test_no_modules_form_a_cycle(imports):
    order = list(TopologicalSorter(imports).static_order())  # its error names a cycle
    assert order.index("hair_pipeline.values") < order.index("hair_pipeline.pipeline") < order.index("hair_pipeline")


def test_the_library_imports_none_of_its_programs(imports):
    def is_program(module):
        return f"{module}.".startswith(tuple(f"hair_pipeline.{name}." for name in PROGRAMS))

    assert any(map(is_program, imports["hair_pipeline.cli.batch"]))
    assert not [(one, other) for one in imports for other in imports[one] if is_program(other) and not is_program(one)]
