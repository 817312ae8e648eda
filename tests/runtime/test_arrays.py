import numpy as np
import pytest

from barb_notebook.runtime.arrays import by_blocks


@pytest.mark.parametrize("count", [0, 5, 2**17 + 1, 600_001])
def test_a_formula_by_blocks_gives_what_it_gives_whole(count):
    tops, bottoms = np.random.default_rng(1).integers(1, 999, (2, count))
    found = by_blocks(lambda top, bottom: (top // bottom).astype(np.int16), tops, bottoms)
    np.testing.assert_array_equal(found, (tops // bottoms).astype(np.int16), strict=True)
    assert found.flags.writeable
