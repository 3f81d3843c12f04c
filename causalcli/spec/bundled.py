"""The example specs that come with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent


def bundled_specs() -> dict[str, Path]:
    """By name. A wheel holds them inside the package, and a checkout beside it."""
    folder = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parent / "specs"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}
