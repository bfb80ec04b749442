"""Telling the user's modules from installed libraries."""

import functools
import site
import sysconfig
from pathlib import Path
from types import ModuleType


@functools.cache
def _is_installed(name: str, file: str) -> bool:
    libraries = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    path = Path(file).resolve()
    depth = name.count(".") + (path.name == "__init__.py")
    root = path.parents[min(depth, len(path.parents) - 1)]
    in_library = root.name in ("site-packages", "dist-packages")
    return in_library or any(root == Path(library).resolve() for library in libraries)


def is_users_file(name: str, file: str) -> bool:
    """Whether the module of this name, loaded from this file, is the user's."""
    ours = name.partition(".")[0] in ("statclaims", "__main__")
    return file.endswith(".py") and not ours and not _is_installed(name, file)


def is_users_module(module: ModuleType) -> bool:
    return is_users_file(module.__name__, getattr(module, "__file__", None) or "")
