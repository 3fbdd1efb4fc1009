import os
import subprocess
import sys

from threadpoolctl import threadpool_info, threadpool_limits

from atrophia.imaging.threads import one_blas_thread

KERNELS_ON_THREADS = """
import numpy as np
from atrophia.imaging.morphology import dilate
from atrophia.imaging.threads import map_threads

point = np.zeros((150, 150, 150), bool)
point[75, 75, 75] = True
print(*map_threads(lambda radius: dilate(point, radius).sum(), [1, 1.5] * 8))
"""


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_kernels_run_from_several_threads_on_a_machine_without_openmp():
    settings = {"NUMBA_THREADING_LAYER": "workqueue", "NUMBA_NUM_THREADS": "2"}
    command = [sys.executable, "-c", KERNELS_ON_THREADS]
    printed = subprocess.check_output(command, env=os.environ | settings, text=True)
    assert printed.split() == ["7", "19"] * 8


def test_blas_gets_its_threads_back_after_nested_calls():
    with threadpool_limits(2, user_api="blas"):
        before = blas_threads()
        assert one_blas_thread(one_blas_thread(blas_threads))() == {1}
        assert blas_threads() == before
