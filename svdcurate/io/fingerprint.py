"""Hashes of the package's source code, which invalidate cached results when the code changes.

Imports are found with regular expressions, because parsing every file would slow down each `repro`.
A false positive, such as an import in a comment, causes an unnecessary run at worst.
"""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
lazy from importlib.metadata import version

PACKAGE_ROOT = Path(__file__).parents[1]
_FINGERPRINT_LENGTH = 16
# These files are hashed with normalized line endings, because git may convert them on checkout.
_TEXT_SUFFIXES = (".py", ".csv", ".j2", ".css", ".js", ".json", ".yaml")
# Other versions of these libraries may change the pipeline's outputs.
_LIBRARIES = (
    "matplotlib", "numba", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy", "soundfile",
    "soxr", "torch",
)  # fmt: skip
_REST_OF_STATEMENT = r"(?:\\\n|[^;\n])*"
_FROM_IMPORT_PATTERN = re.compile(
    rf"from +(\.*)([\w.]*) +import\b *(\((?:#.*|[^)#])*\)|{_REST_OF_STATEMENT})"
)
_IMPORT_PATTERN = re.compile(rf"import(?: |_module\(\s*['\"])({_REST_OF_STATEMENT})")
_MODULE_NAME_PATTERN = re.compile(r"svdcurate(?:\.\w+)+(?![\w.])")
_PLUG_IN_PACKAGE_PATTERN = re.compile(r'"(svdcurate[\w.]+)" +# fingerprint: include plug-ins')
_FILE_NAME_PATTERN = re.compile(r"['\"](\w[\w/.-]*\.\w+)['\"]")
_DOCSTRING_ONLY_PATTERN = re.compile(r'\s*("""(?:(?!""").)*""")?\s*', re.DOTALL)


def compute_package_fingerprint() -> str:
    """Hash all source and data files of the installed package, and its libraries' versions."""
    digest = hashlib.sha256(" ".join(list_library_versions(_LIBRARIES)).encode())
    paths = [path for path in PACKAGE_ROOT.rglob("[!.]*") if path.suffix in _TEXT_SUFFIXES]
    digest.update(b"".join(sorted(map(_hash_file, paths))))
    return digest.hexdigest()[:_FINGERPRINT_LENGTH]


def list_library_versions(libraries: Iterable[str]) -> list[str]:
    """Return the installed version of each of `libraries`, without importing it."""
    return [_get_installed_version(library) for library in libraries]


def compute_code_fingerprint(
    *modules: str | Path, include_plug_ins: bool = True, excluded_package: str | None = None
) -> str:
    """Hash `modules`, each a dotted name or a file, and their dependencies within the package.

    The dependencies of a module are its imports, its packages' `__init__` files, and the data files
    that it names. With `include_plug_ins`, they include all modules of a package whose quoted name
    is followed by the comment `# fingerprint: include plug-ins`. The files of `excluded_package`,
    and their dependencies, are omitted.
    """
    excluded_directory = _get_module_path(excluded_package) if excluded_package else None
    pending_files = []
    for module in modules:
        if isinstance(module, Path):
            pending_files.append(module)
        elif source_files := _find_source_files(_get_module_path(module)):
            pending_files += source_files
        else:
            raise ValueError(f"{module} is not a module of svdcurate")

    visited_files = set()
    while pending_files:
        path = pending_files.pop()
        if path in visited_files or (excluded_directory and excluded_directory in path.parents):
            continue
        visited_files.add(path)
        pending_files += _find_dependencies(path)
        if include_plug_ins:
            pending_files += _find_plug_in_files(path)
    digests = sorted(map(_hash_file, visited_files))
    return hashlib.sha256(b"".join(digests)).hexdigest()[:_FINGERPRINT_LENGTH]


@cache
def _get_installed_version(library: str) -> str:
    return version(library)


@cache
def _read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="surrogateescape")


@cache
def _hash_file(path: Path) -> bytes:
    """Return the SHA-256 digest of the name and the content of `path`."""
    if path.suffix in _TEXT_SUFFIXES:
        content = _read_text(path).encode(errors="surrogateescape")
    else:
        content = path.read_bytes()
    return hashlib.sha256(f"{path.name}\0".encode() + content).digest()


def _get_module_path(module_name: str) -> Path:
    """Return the path of the dotted `module_name`, without a suffix."""
    return PACKAGE_ROOT.joinpath(*module_name.split(".")[1:])


@cache
def _find_source_files(module_path: Path) -> list[Path]:
    """Return the file of the module or package at `module_path`, or an empty list."""
    if module_path == PACKAGE_ROOT:  # the top-level package lazily imports every module
        return []
    candidates = (module_path.with_suffix(".py"), module_path / "__init__.py")
    return [path for path in candidates if path.is_file()]


@cache
def _find_dependencies(path: Path) -> list[Path]:
    """Return the source files and data files that `path` refers to directly."""
    if path.suffix == ".j2":  # a template names other files relative to its loader's directory
        return _find_data_files(path, path.parent) + _find_data_files(path, path.parent.parent)
    if path.suffix != ".py":
        return []
    parent_packages = [directory for directory in path.parents if PACKAGE_ROOT in directory.parents]
    source_files = [
        source_file
        for module_path in parent_packages + _find_imported_modules(path)
        for source_file in _find_source_files(module_path)
        if not _DOCSTRING_ONLY_PATTERN.fullmatch(_read_text(source_file))
    ]
    return source_files + _find_data_files(path, path.parent)


def _find_imported_modules(path: Path) -> list[Path]:
    """Return the candidate module paths of the imports in `path` that are within the package."""
    text = _read_text(path)
    module_paths = []
    for dots, module_name, names in _FROM_IMPORT_PATTERN.findall(text):
        if dots:
            module_path = path.parents[len(dots) - 1] / module_name.replace(".", "/")
        elif module_name.partition(".")[0] == "svdcurate":
            module_path = _get_module_path(module_name)
        else:
            continue
        module_paths.append(module_path)
        if module_path.is_dir():
            module_paths += [module_path / name for name in re.findall(r"\w+", names)]
    for names in _IMPORT_PATTERN.findall(text):
        module_paths += map(_get_module_path, _MODULE_NAME_PATTERN.findall(names))
    return module_paths


def _find_data_files(path: Path, directory: Path) -> list[Path]:
    """Return the non-Python files in `directory` whose names are quoted in `path`."""
    names = set(_FILE_NAME_PATTERN.findall(_read_text(path)))
    candidates = (directory / name for name in names)
    return [file for file in candidates if file.suffix != ".py" and file.is_file()]


@cache
def _find_plug_in_files(path: Path) -> list[Path]:
    """Return the modules of each plug-in package that `path` marks for inclusion."""
    if path.suffix != ".py":
        return []
    files: list[Path] = []
    for package_name in _PLUG_IN_PACKAGE_PATTERN.findall(_read_text(path)):
        directory = _get_module_path(package_name)
        files += directory.glob("*.py")
        files += directory.glob("*/__init__.py")
    return files
