"""Lets the programs that tests start import from src/ too."""

import os
from pathlib import Path

os.environ["PYTHONPATH"] = str(Path(__file__).parent / "src")
