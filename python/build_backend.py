"""scikit-build-core, and then auditwheel, so that every wheel holds the libraries that it needs."""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import (
    build_editable,
    build_sdist,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]


def build_wheel(
    wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None
) -> str:
    with TemporaryDirectory() as plain, TemporaryDirectory() as repaired:
        name = build.build_wheel(plain, config_settings, metadata_directory)
        repair = [sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", repaired]
        subprocess.run([*repair, Path(plain, name)], check=True)
        (wheel,) = Path(repaired).iterdir()
        Path(wheel_directory).mkdir(parents=True, exist_ok=True)
        shutil.move(wheel, Path(wheel_directory, wheel.name))
    return wheel.name
