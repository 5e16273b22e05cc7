import numpy as np
import pytest

from ancova import options
from ancova.text.numbers import UNDEFINED, format_number, format_numbers

RANDOM = np.random.default_rng(1)
SHORT = RANDOM.integers(-1200, 1200, 600) * 10.0 ** RANDOM.integers(-8, 16, 600)
NEARLY_ROUND = (1 - 10.0 ** -RANDOM.integers(1, 17, 200)) * 10.0 ** RANDOM.integers(-6, 17, 200)


@pytest.mark.parametrize("scipen", [-3, 0, 5])
@pytest.mark.parametrize("digits", [1, 3, 7, 15, 22])
def test_a_lone_number_is_formatted_as_a_vector_of_one(digits, scipen):
    values = [*SHORT, *NEARLY_ROUND, *RANDOM.normal(size=100), -0.0, np.inf, -np.inf, np.nan, UNDEFINED]
    with options(scipen=scipen):
        assert [format_number(x, digits) for x in values] == [format_numbers([x], digits)[0].strip() for x in values]
