"""How numba kernels are compiled, cached on disk and spread over threads."""

import hashlib
import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.extending import is_jitted
from threadpoolctl import ThreadpoolController

_blas_lock, _blas_limits = threading.Lock(), list[Any]()

Item = TypeVar("Item")
Result = TypeVar("Result")

# Kernels work in arrays that they are given. Without numba's reference counting (`_nrt`), calls between
# them are free and they compile in half the time.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# For functions written as LLVM code. numba's annotations mistake their arguments, so they are dropped.
intrinsic: Any = numba.extending.intrinsic


def subkernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function that only kernels call. It is cached as a part of them."""
    options |= {"forceinline": True, "no_cpython_wrapper": True}
    return numba.njit(function, **_OPTIONS, **options)


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function on first use, and cache it on disk. It releases the GIL and cannot allocate."""
    # numba names the cache after the function, and does not notice changes to the files that it calls into.
    function.__qualname__ += "_" + _digest_of_callees(function)
    compiled = numba.njit(function, **_OPTIONS, **options)
    try:
        compiled.enable_caching()
    except RuntimeError:  # Neither the install nor the home folder can be written.
        with suppress(OSError, RuntimeError):
            numba.config.CACHE_DIR = str(_private_temporary_folder())  # type: ignore[attr-defined]
            compiled.enable_caching()
    return compiled


def thread_count() -> int:
    """NUMBA_NUM_THREADS, which defaults to the number of cores that this process may use."""
    return numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work` on each item, in order. No thread outlives the call, so the process may fork afterwards."""
    threads = min(thread_count(), len(items))
    if threads <= 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """On a busy machine, BLAS threads that wait for each other make small products a hundred times slower."""
    # Threads share the limit, so only the last to leave may lift it, and to what it first was.
    with _blas_lock:
        _blas_limits.append(_blas().limit(limits=1))
    try:
        yield
    finally:
        with _blas_lock:
            limit = _blas_limits.pop()
            if not _blas_limits:
                limit.restore_original_limits()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _digest_of_callees(function: Callable[..., Any]) -> str:
    modules = [function.__globals__]
    for module in modules:
        for callee in filter(is_jitted, module.values()):
            if all(callee.py_func.__globals__ is not seen for seen in modules):
                modules.append(callee.py_func.__globals__)
    files = [__file__, *(module["__file__"] for module in modules)]
    return hashlib.sha256(b"".join(Path(file).read_bytes() for file in files)).hexdigest()[:8]


def _private_temporary_folder() -> Path:
    """Loading a cache runs its code, so the folder must be one that nobody else can write."""
    folder = Path(tempfile.gettempdir(), f"boilerfault-kernels-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(f"{folder} is not private.")
    return folder
