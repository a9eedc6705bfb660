import ast
import subprocess
import sys
from importlib.util import resolve_name

import pytest
from helpers import ROOT

LAYERS = [
    "_atomic _events _frames _limits _progress _recording _version exceptions geometry",
    "_audio _cepstrum _decoding _label_frames _spans _unwrap _validation",
    "features io metrics nn",
    "datasets detectors plot",
    "__init__ __main__ cli model_files",
]
LAYER = {name: level for level, names in enumerate(LAYERS) for name in names.split()}


def imported_parts(path):
    package = ".".join(path.relative_to(ROOT).parts[:-1])
    tree = ast.parse(path.read_text(encoding="utf-8"))
    for_types = [n for n in tree.body if isinstance(n, ast.If) and "TYPE_CH" in ast.dump(n.test)]
    for node in set(ast.walk(tree)) - {child for n in for_types for child in ast.walk(n)}:
        if isinstance(node, ast.ImportFrom) and node.level:
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}".split(".")[1] for alias in node.names)


def test_packages_import_only_from_lower_layers():
    for path in (ROOT / "sklearn_sed").rglob("*.py"):
        own = path.relative_to(ROOT).parts[1].removesuffix(".py")
        for other in set(imported_parts(path)) - {own}:
            # Layers 0, 1 and 4 are each one unit; the packages of 2 and 3 don't know each other.
            is_sibling = LAYER[other] == LAYER[own] and LAYER[own] in (0, 1, 4)
            assert LAYER[other] < LAYER[own] or is_sibling, f"{path} imports {other}"


@pytest.mark.parametrize(
    "code",
    [
        "import sklearn_sed.metrics as m; m.sed_scorers()",
        "from sklearn_sed.io import read_events, write_events; from sklearn_sed import Events",
        "from sklearn_sed.cli import app; app(['train', '--help'], standalone_mode=False)",
    ],
)
def test_light_imports_stay_light(code):
    check = "; import sys; print({'torch', 'librosa'} & set(sys.modules))"
    output = subprocess.check_output([sys.executable, "-c", code + check], text=True)
    assert output.splitlines()[-1] == "set()"
