"""A fast code generator and JIT for LLVM IR.

IR is text, bitcode, or a module of `llvmlite.ir` or of `llvmlite.binding`. Options are keywords with the names that
they have in the Rust crate's `Options`, such as `triple`, `cpu`, `features`, `optimize` and `optimize_ir`.
"""

import ctypes
import os
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from dagr import _native
from dagr._native import Error, InternalError, UnsupportedError

__all__ = ["Error", "InternalError", "Jit", "Loaded", "UnsupportedError", "compile_assembly", "compile_object", "run"]


class _Module(Protocol):
    """A module of llvmlite, which prints as IR."""

    @property
    def triple(self) -> str: ...


IR = str | bytes | bytearray | memoryview | _Module
Option = str | int | bool


def _input(ir: IR) -> bytes:
    if isinstance(ir, bytes | bytearray | memoryview):
        return bytes(ir)
    if isinstance(ir, str):
        return ir.encode()
    if not hasattr(ir, "triple"):
        raise TypeError(f"IR is text, bitcode or a module of llvmlite, and not {type(ir).__name__}")
    # This is what `llvmlite.ir` writes for a module that names no target.
    return str(ir).replace('target triple = "unknown-unknown-unknown"', "", 1).encode()


def _settings(options: dict[str, Option]) -> list[tuple[str, str]]:
    return [(name, str(value).lower() if isinstance(value, bool) else str(value)) for name, value in options.items()]


def compile_object(ir: IR, **options: Option) -> bytes:
    """Compiles a module to a relocatable ELF object."""
    return _native.compile(_input(ir), _settings(options), False)


def compile_assembly(ir: IR, **options: Option) -> str:
    """Compiles a module to assembly for GNU `as`."""
    return _native.compile(_input(ir), _settings(options), True).decode(errors="surrogateescape")


def run(ir: IR, arguments: Sequence[str] = ("main",), **options: Option) -> int:
    """Calls a module's `main` in this process, and returns its status. The first argument is the program's name."""
    return _native.Jit(_settings(options)).run_main(_input(ir), arguments)


class Loaded:
    """A module in memory. It is freed once this, its functions and the modules that refer to it are gone."""

    def __init__(self, native: _native.Loaded, callbacks: list[object]) -> None:
        self._native = native
        self._callbacks = callbacks

    def address(self, name: str) -> int:
        """The address of a function or a variable that it defines, and that is not internal."""
        return self._native.address(name)

    def function(self, name: str, result: type[Any] | None, *parameters: type[Any]) -> Callable[..., Any]:
        """One of its functions, with these types of `ctypes`. It keeps the module in memory."""
        function = ctypes.CFUNCTYPE(result, *parameters)(self.address(name))
        vars(function)["module"] = self
        return function


class Jit:
    """A set of modules that run in this process.

    A symbol that a module lacks is looked for when it is added: among the functions that are declared; in the other
    modules, newest first; among those that were defined; in the libraries; and then in the process.
    """

    def __init__(self, **options: Option) -> None:
        self._native = _native.Jit(_settings(options))
        # Compiled code may call these for as long as any of its modules is loaded.
        self._callbacks: list[object] = []

    def add(self, ir: IR) -> Loaded:
        """Compiles and links a module, and runs its constructors."""
        return Loaded(self._native.add(_input(ir)), self._callbacks)

    def define(self, name: str, target: "int | ctypes._CFunctionType") -> None:
        """Gives a name to an address or to a function of `ctypes`, for the modules that are added afterwards."""
        if not isinstance(target, int):
            self._callbacks.append(target)
            target = ctypes.cast(target, ctypes.c_void_p).value or 0
        self._native.define(name, target)

    def declare(self, name: str) -> int:
        """Lets modules call a function before it is defined, and has each call go to its newest definition.

        It returns an address for the function. A call while it has no definition ends the process.
        """
        return self._native.declare(name)

    def define_lazily(self, name: str, make_ir: Callable[[], IR]) -> int:
        """Declares a function, and has a module that defines it made at its next call.

        If that fails, the process ends.
        """
        return self._native.define_lazily(name, lambda: _input(make_ir()))

    def load_library(self, path: str | os.PathLike[str]) -> None:
        """Opens a shared library for the modules that are added afterwards."""
        self._native.load_library(os.fspath(path))
