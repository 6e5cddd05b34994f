"""Puts the executables into the wheel, if `make dist` has named them."""

import os
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Executables(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if folder := os.environ.get("DESKBOX_WHEEL_EXECUTABLES"):
            build_data["shared_scripts"] = {str(file): file.name for file in Path(folder).iterdir()}
            build_data["tag"] = f"py3-none-{os.environ['DESKBOX_WHEEL_PLATFORM']}"
            build_data["pure_python"] = False
