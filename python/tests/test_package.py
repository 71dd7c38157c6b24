import ctypes
import gc
import pathlib

import pytest
from llvmlite import binding, ir

import dagr

SQUARE = "define i64 @square(i64 %x) { %y = mul i64 %x, %x  ret i64 %y }"
LONG = ctypes.c_int64


def test_the_readme_example_runs(capsys):
    readme = (pathlib.Path(__file__).parents[2] / "README.md").read_text()
    exec(readme.split("```python\n")[1].split("```")[0], {})
    assert capsys.readouterr().out == "144\n"


def test_it_is_installed_with_its_types():
    folder = pathlib.Path(dagr.__file__).parent
    assert "site-packages" in folder.parts
    assert (folder / "py.typed").exists() and (folder / "_native.pyi").exists()


def test_files_are_compiled():
    assert dagr.compile_object(SQUARE, optimize=False).startswith(b"\x7fELF")
    assert "square:" in dagr.compile_assembly(binding.parse_assembly(SQUARE).as_bitcode())


def test_errors_and_warnings_are_pythons():
    with pytest.raises(dagr.Error, match="^2:"):
        dagr.compile_object("\n@g = global")
    with pytest.raises(dagr.UnsupportedError, match="riscv64"):
        dagr.compile_object(SQUARE, triple="riscv64-linux-gnu")
    with pytest.raises(dagr.Error, match="no option `speed`"):
        dagr.Jit(speed=11)
    with pytest.raises(TypeError):
        dagr.compile_object(pathlib.Path("in.ll"))
    with pytest.warns(RuntimeWarning, match="z80"):
        dagr.compile_object(SQUARE, cpu="z80")


def test_a_module_of_llvmlite_runs():
    module = ir.Module()
    main = ir.Function(module, ir.FunctionType(ir.IntType(32), [ir.IntType(32)]), "main")
    builder = ir.IRBuilder(main.append_basic_block())
    builder.ret(builder.mul(main.args[0], ir.IntType(32)(7)))
    assert dagr.run(module, ["name", "one", "two"]) == 21


def test_a_function_keeps_its_module_and_its_callbacks():
    jit = dagr.Jit()
    jit.define("host", ctypes.CFUNCTYPE(LONG)(lambda: 5))
    loaded = jit.add("declare i64 @host()  define i64 @f() { %x = call i64 @host()  ret i64 %x }")
    function = loaded.function("f", LONG)
    del jit, loaded
    gc.collect()
    dagr.Jit().add(SQUARE)
    assert function() == 5


def test_functions_are_bound_late():
    jit = dagr.Jit()
    jit.load_library(pathlib.Path("libm.so.6"))
    jit.declare("square")
    user = jit.add("declare i64 @square(i64)  define i64 @f() { %x = call i64 @square(i64 3)  ret i64 %x }")
    jit.define_lazily("square", lambda: SQUARE)
    assert user.function("f", LONG)() == 9
    jit.add(SQUARE.replace("mul", "add"))
    assert user.function("f", LONG)() == 6
