"""`python -m maskwright_engine.install DIR`: copy the plugin to where a stock vLLM image can load it.

An init container runs this into a shared volume, which the engine's container has on its PYTHONPATH.
"""

import argparse
import shutil
from importlib.metadata import version
from pathlib import Path

ENTRY_POINTS = "[vllm.general_plugins]\nmaskwright = maskwright_engine:register\n"


def copy_plugin(target: Path) -> None:
    package = Path(__file__).parent
    # The engine's Python may be another version, so compiled files stay behind.
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(package, target / package.name, ignore=ignore, dirs_exist_ok=True)

    release = version("maskwright")
    dist_info = target / f"maskwright_engine-{release}.dist-info"
    dist_info.mkdir(exist_ok=True)
    (dist_info / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: maskwright-engine\nVersion: {release}\n"
    )
    (dist_info / "entry_points.txt").write_text(ENTRY_POINTS)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m maskwright_engine.install")
    parser.add_argument("directory", type=Path, help="a folder on the PYTHONPATH of vLLM")
    target = parser.parse_args().directory
    try:
        copy_plugin(target)
    except OSError as error:
        raise SystemExit(f"Cannot install the plugin in {target}: {error}") from None


if __name__ == "__main__":
    main()
