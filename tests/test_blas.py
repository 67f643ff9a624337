"""The limit on NumPy's threads, which is the whole process's."""

import numpy as np  # noqa: F401  (it loads the library)
import pytest
from threadpoolctl import ThreadpoolController

from wholeroom._runtime.blas import _controller, one_blas_thread


def threads():
    return {own["num_threads"] for own in ThreadpoolController().select(user_api="blas").info()}


def test_the_callers_limit_comes_back_after_blocks_that_overlap_or_fail():
    if not threads():
        pytest.skip("This NumPy has no BLAS whose threads can be limited.")
    _controller.cache_clear()
    with ThreadpoolController().limit(limits=2, user_api="blas"):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert threads() == {1}
        second.__exit__(None, None, None)
        assert threads() == {2}
        with pytest.raises(KeyError), one_blas_thread():
            raise KeyError
        assert threads() == {2}
