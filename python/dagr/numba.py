"""Makes Numba compile with dagr.

Numba's engine asks each code library whether it has an object for its module, which is how Numba's cache works. Here
the library gets one from dagr just before. That relies on Numba's internals, so only known versions are accepted.
"""

import warnings

import numba
from numba.core import codegen, config

import dagr

KNOWN_VERSIONS = ["0.68"]

_Library = codegen.JITCodeLibrary
_NUMBAS_OWN = {
    name: getattr(_Library, name) for name in ("_finalize_specific", "_optimize_functions", "_optimize_final_module")
}


def enable(*, optimizer: bool = False) -> None:
    """Has dagr generate the code of all that Numba compiles from now on. With `optimizer`, it optimizes that too.

    What dagr refuses is left to LLVM, with a warning.
    """
    if ".".join(numba.__version__.split(".")[:2]) not in KNOWN_VERSIONS:
        known = ", ".join(KNOWN_VERSIONS)
        raise dagr.UnsupportedError(f"Numba {numba.__version__} is not supported: dagr knows {known}")
    disable()
    _Library._finalize_specific = lambda library: _finalize(library, optimizer)
    if optimizer:
        _Library._optimize_functions = _only_set_layout
        _Library._optimize_final_module = lambda library: None


def disable() -> None:
    """Goes back to LLVM."""
    for name, method in _NUMBAS_OWN.items():
        setattr(_Library, name, method)


def _only_set_layout(library: codegen.JITCodeLibrary, module: codegen.ll.ModuleRef) -> None:
    module.data_layout = library.codegen._data_layout


def _compile(library: codegen.JITCodeLibrary, optimizer: bool) -> bytes | None:
    _, cpu, features = library.codegen.magic_tuple()
    try:
        # The engine may put the sections and the symbols anywhere, so these are the models that it has LLVM use.
        return dagr.compile_object(
            library._final_module.as_bitcode(),
            cpu=cpu,
            features=features,
            code_model="large",
            is_static=True,
            optimize=config.OPT != 0,
            optimize_ir=optimizer and config.OPT != 0,
        )
    except dagr.UnsupportedError as error:
        warnings.warn(f"{error}, so LLVM compiles {library.name}", RuntimeWarning, stacklevel=2)
        return None


def _finalize(library: codegen.JITCodeLibrary, optimizer: bool) -> None:
    caches = library._object_caching_enabled
    is_from_cache = caches and library._compiled_object
    compiled = None if is_from_cache else _compile(library, optimizer)
    if compiled:
        library._object_caching_enabled = True
        library._compiled_object = compiled
    _NUMBAS_OWN["_finalize_specific"](library)
    library._object_caching_enabled = caches
    if compiled and caches:
        library._compiled = True
        library._compiled_object = compiled
