import numpy as np
import pytest
import torch

from inspect_authority.engine.kernel import multiply


@pytest.mark.parametrize("shape", [(), (0,), (1,), (127,), (128,), (1, 127), (3, 100)])
def test_the_product_is_right_whichever_kernel_its_shape_picks(shape):
    draw = np.random.default_rng(0)
    arrays = [draw.normal(size=size) for size in ((*shape, 24), (10, 24), 10)]
    found = multiply(*(torch.tensor(array, dtype=torch.float32) for array in arrays))
    input, weight, bias = arrays
    np.testing.assert_allclose(found, input @ weight.T + bias, atol=1e-4)
