import numpy as np
import pytest
from skimage import data


@pytest.fixture(scope="session")
def noisy_pair():
    """Makes a uint8 crop of a sample picture and a noisy copy, in colour or as one plane."""
    photo = data.astronaut()

    def make(height, width, colour=False):
        reference = photo[:height, :width] if colour else photo[:height, :width, 1]
        noisy = np.random.default_rng(height).normal(reference, 8)
        return reference.copy(), noisy.clip(0, 255).astype(np.uint8)

    return make
