"""Finds and imports a plugin's modules, without running the scripts and tests beside them."""

import importlib
import importlib.util
import inspect
import os
import re
import sys
from collections.abc import Iterable, Iterator
from types import ModuleType

from openclaw.errors import PluginError
from openclaw.plugins import PluginBase

_NEVER_IMPORTED = re.compile(
    r"tests?|test_.*|.*_test|conftest|setup|noxfile|__main__|__pycache__|node_modules"
)
# Development folders at the top of a project. Inside a package these names are ordinary.
_NOT_THE_PLUGIN = {"benchmarks", "build", "dist", "docs", "examples", "scripts", "src", "venv"}


class Project:
    """The code in the folders that the host put on `sys.path`."""

    def __init__(self, root: str, paths: list[str]) -> None:
        self._root = root
        self._paths = paths
        self._named: list[ModuleType] = []

    def import_module(self, name: str) -> ModuleType:
        """Import what a manifest names: `pkg.module` or `relative/file.py`."""
        if name.endswith(".py"):
            module = self._import_file(os.path.normpath(os.path.join(self._root, name)))
        else:
            module = importlib.import_module(name)
            self._refuse_shadowed(module)
        self._named.append(module)
        return module

    def search(self, packages: Iterable[str] | None) -> None:
        """Import the files that seem to define the plugin, in `packages` or else everywhere."""
        if packages is None:
            found = [file for path in self._paths for file in _top_level_files(path)]
        else:
            found = [
                file
                for name in packages
                for folder in getattr(sys.modules[name], "__path__", ())
                for file in _files(folder, name)
            ]
        unread = {name: _read(path) for name, path in found}
        pattern = r"PluginBase|^\s*@(openclaw\.)?(tool|hook|route|service)\b"
        while matches := [name for name, text in unread.items() if re.search(pattern, text, re.M)]:
            for name in matches:
                del unread[name]
                self.import_module(name)
            # A class may extend PluginBase through one that was only just found.
            bases = "|".join(["PluginBase", *(cls.__name__ for cls in self._subclasses())])
            pattern = rf"^class \w+\([^)]*\b({bases})\b"

    def modules(self) -> list[ModuleType]:
        """The plugin's own modules that are imported by now, in a stable order."""
        own = {module.__name__: module for module in self._named}
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__") or ""
            top = name.partition(".")[0]
            if any(file.startswith(f"{path}{os.sep}{top}") for path in self._paths):
                own[name] = module
        return [own[name] for name in sorted(own)]

    def plugin_class(self, preferred: ModuleType | None) -> type[PluginBase] | None:
        """The one subclass that nothing extends, from the `preferred` module if it has any."""
        classes = self._subclasses()
        if preferred is not None:
            exported = [value for value in vars(preferred).values() if _is_plugin_class(value)]
            classes = list(dict.fromkeys(exported)) or classes
        leaves = [
            cls
            for cls in classes
            if not inspect.isabstract(cls)
            and not any(cls in other.__mro__[1:] for other in classes)
        ]
        if len(leaves) > 1:
            names = [f"{cls.__module__}:{cls.__name__}" for cls in leaves]
            raise PluginError(
                f"Several classes extend PluginBase: {', '.join(names)}",
                hint=f"Name one in openclaw_plugin.yaml, as in `entry: {names[0]}`.",
            )
        return leaves[0] if leaves else None

    def _subclasses(self) -> list[type[PluginBase]]:
        found = [
            value
            for module in self.modules()
            for value in vars(module).values()
            if _is_plugin_class(value) and value.__module__ == module.__name__
        ]
        return list(dict.fromkeys(found))

    def _import_file(self, file: str) -> ModuleType:
        if not os.path.isfile(file):
            raise PluginError(f"{file} does not exist", hint="Check `entry` in the manifest.")
        # By its dotted name where it has one, so that relative imports work and it runs once.
        for path in sorted(self._paths, key=len, reverse=True):
            parts = os.path.relpath(file, path).removesuffix(".py").split(os.sep)
            if all(part.isidentifier() for part in parts):
                return self.import_module(".".join(parts).removesuffix(".__init__"))
        spec = importlib.util.spec_from_file_location("openclaw_plugin_entry", file)
        assert spec is not None and spec.loader is not None, "every .py file has a loader"
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    def _refuse_shadowed(self, module: ModuleType) -> None:
        """A file such as `time.py` loses to the module that Python has already loaded."""
        file = getattr(module, "__file__", None) or ""
        for path in self._paths:
            own = os.path.join(path, f"{module.__name__}.py")
            if os.path.isfile(own) and not file.startswith(tuple(self._paths)):
                raise PluginError(
                    f"{own} has the name of Python's own module {module.__name__!r}",
                    hint="Rename the file.",
                )


def _is_plugin_class(value: object) -> bool:
    return isinstance(value, type) and PluginBase in value.__mro__[1:]


def _read(path: str) -> str:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read()


def _entries(folder: str) -> Iterator[tuple[str, str]]:
    """The importable names in a folder, each with its file or subfolder."""
    for entry in sorted(os.listdir(folder)):
        name, path = entry.removesuffix(".py"), os.path.join(folder, entry)
        importable = os.path.isdir(path) if name == entry else os.path.isfile(path)
        if importable and name.isidentifier() and not _NEVER_IMPORTED.fullmatch(name):
            yield name, path


def _files(path: str, module: str) -> Iterator[tuple[str, str]]:
    if path.endswith(".py"):
        yield module.removesuffix(".__init__"), path
        return
    for name, child in _entries(path):
        if child.endswith(".py") or not os.path.islink(child):
            yield from _files(child, f"{module}.{name}")


def _top_level_files(folder: str) -> Iterator[tuple[str, str]]:
    for name, path in _entries(folder):
        is_package = os.path.basename(folder) == "src" or os.path.isfile(f"{path}/__init__.py")
        if path.endswith(".py") or (is_package and name not in _NOT_THE_PLUGIN):
            yield from _files(path, name)
