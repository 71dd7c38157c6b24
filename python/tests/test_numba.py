import ctypes
import importlib.util

import numba
import numpy as np
import pytest

import dagr
import dagr.numba

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=[False, True], ids=["generator", "optimizer"])
def compiled(request, monkeypatch):
    """The objects that dagr has made."""
    objects = []
    compile_object = dagr.compile_object

    def record(*arguments, **options):
        objects.append(compile_object(*arguments, **options))
        return objects[-1]

    monkeypatch.setattr(dagr, "compile_object", record)
    dagr.numba.enable(optimizer=request.param)
    yield objects
    dagr.numba.disable()


def test_arrays_containers_and_exceptions_work(compiled):
    def kernel(values, divisor):
        counts = {1: 2}
        counts[3] = len([value for value in values if value > 0.5])
        return np.cumsum(np.sin(values) * 2)[-1] + counts[3] // divisor

    values = np.linspace(0, 1, 101)
    function = numba.njit(kernel)
    assert function(values, 2) == pytest.approx(kernel(values, 2))
    with pytest.raises(ZeroDivisionError):
        function(values, 0)
    assert compiled


def test_it_is_dagrs_code_that_runs(compiled):
    function = numba.cfunc("int64(int64)")(lambda x: x * 12345 + 7)
    assert function.ctypes(2) == 24697
    address = function._library.get_pointer_to_function(function.native_name.removeprefix("cfunc."))
    assert (ctypes.c_char * 16).from_address(address).raw in compiled[-1]


def test_threads_and_ufuncs_work(compiled):
    def total(count):
        result = 0
        for index in numba.prange(count):
            result += index
        return result

    assert numba.njit(total, parallel=True)(1000) == 499500
    assert list(numba.vectorize(["int64(int64)"])(lambda x: x + 1)(np.arange(3))) == [1, 2, 3]


def test_numbas_cache_keeps_the_object(compiled, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "cached.py").write_text("import numba\n@numba.njit(cache=True)\ndef f(x):\n    return x + 1\n")
    for hits in (0, 1):
        spec = importlib.util.spec_from_file_location("cached", tmp_path / "cached.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        assert module.f(1) == 2 and sum(module.f.stats.cache_hits.values()) == hits


def test_a_refusal_is_left_to_llvm(compiled, monkeypatch):
    def refuse(*arguments, **options):
        raise dagr.UnsupportedError("this is not supported")

    monkeypatch.setattr(dagr, "compile_object", refuse)
    with pytest.warns(RuntimeWarning, match="so LLVM compiles"):
        assert numba.njit(lambda x: x + 2)(1) == 3


def test_an_unknown_version_is_refused(monkeypatch):
    monkeypatch.setattr(numba, "__version__", "0.99.0")
    with pytest.raises(dagr.UnsupportedError, match="Numba 0.99.0"):
        dagr.numba.enable()
