"""Keeping BLAS's threads out of the way of Numba's."""

import scipy.linalg  # noqa: F401  (loads the second BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

#: A decorator. The products here are small, and idle BLAS threads spin on the cores that the
#: kernels need.
one_blas_thread = ThreadpoolController().wrap(limits=1, user_api="blas")
