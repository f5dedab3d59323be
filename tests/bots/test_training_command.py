import subprocess
import sys
from pathlib import Path

import pytest

from bots.training.settings import Limits, Settings
from tests.bots import tiny_flow

management = pytest.importorskip("django.core.management")
ROOT = Path(__file__).parents[2]


@pytest.mark.django_db
def test_the_command_reports_results_on_standard_output_and_progress_on_standard_error(tmp_path, capsys):
    tiny_flow.trainer(tmp_path)
    line = ["train", "dialoflow", "--data", tmp_path / "toy.jsonl", "--output", tmp_path / "out"]
    management.call_command(*line, "--backbone", tmp_path / "backbone", "--steps", "2", "--learning-rate", "1e-3")
    capsys.readouterr()
    management.call_command(*line, "--steps", "3")
    output, errors = capsys.readouterr()
    assert output.startswith(f"Saved {tmp_path / 'out'} after 3 steps")
    assert "Resuming from step 2." in errors
    with pytest.raises(management.CommandError, match="steps: should be a valid integer"):
        management.call_command(*line, "--steps", "many")


def test_listing_the_options_does_not_import_torch():
    script = "import sys, bots.memory, bots.training.settings; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).strip() == "False"


def test_every_option_is_in_the_manual():
    manual = (ROOT / "docs/training.md").read_text(encoding="utf-8")
    options = [f"`--{name.replace('_', '-')}`" for name in Limits.model_fields | Settings.model_fields]
    assert [option for option in options if option not in manual] == []
