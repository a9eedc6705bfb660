"""What may import what, and what loads when."""

import subprocess
import sys

import pytest
from helpers import ROOT
from importlinter.cli import lint_imports


def test_the_import_contracts_of_pyproject_hold():
    assert lint_imports(str(ROOT / "pyproject.toml"), no_cache=True) == 0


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
