"""Discovery of plug-ins: corpora, feature groups and models."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType

from svdcurate.errors import UsageError, format_unknown_value
from svdcurate.io.fingerprint import compute_code_fingerprint


@dataclass(frozen=True)
class Registry[T]:
    """The plug-ins of one package, by module name.

    A plug-in is a module or subpackage that defines `attribute`. Names that start with an
    underscore are ignored. Discovery imports the modules, so they import large libraries lazily.
    """

    kind: str  # the noun for a plug-in in error messages
    package: str
    attribute: str
    has_helper_modules: bool = False  # if true, a module without `attribute` is not an error

    def load(self, name: str) -> T:
        """Return the plug-in `name`, without importing the others."""
        plug_in: T = getattr(self.load_module(name), self.attribute)
        return plug_in

    def load_all(self) -> dict[str, T]:
        """Return all plug-ins, sorted by name."""
        modules = {name: self._import_plug_in(name) for name in self._list_module_names()}
        return {name: getattr(module, self.attribute) for name, module in modules.items() if module}

    def load_module(self, name: str) -> ModuleType:
        """Return the module of the plug-in `name`. Raise UsageError if there is none."""
        if name in self._list_module_names() and (module := self._import_plug_in(name)):
            return module
        raise UsageError(format_unknown_value(self.kind, name, self.load_all()))

    def compute_fingerprint(self, name: str) -> str:
        """Hash the code of the plug-in `name` and its imports, but not of other plug-ins."""
        return compute_code_fingerprint(
            Path(str(self.load_module(name).__file__)), include_plug_ins=False
        )

    def _list_module_names(self) -> list[str]:
        modules = iter_modules(import_module(self.package).__path__)
        return sorted(module.name for module in modules if not module.name.startswith("_"))

    def _import_plug_in(self, name: str) -> ModuleType | None:
        """Import the module `name`, and return it unless it is a helper module."""
        module = import_module(f"{self.package}.{name}")
        if hasattr(module, self.attribute):
            return module
        if self.has_helper_modules:
            return None
        raise UsageError(
            f"{module.__file__} does not define {self.attribute}. Define it, or start the file "
            f"name with an underscore if the file is not a {self.kind}."
        )
