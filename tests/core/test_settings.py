"""Options hold in one thread or task."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from ancova import emm_options, options


@pytest.mark.parametrize(("setting", "name", "default"), [(options, "digits", 7), (emm_options, "pval_digits", 4)])
def test_options_stay_in_their_task(setting, name, default):
    def current():
        return getattr(setting().current, name)

    async def holding(value, turns):
        with setting(**{name: value}):
            for _ in range(turns):
                await asyncio.sleep(0)
            return current()

    async def together():
        return await asyncio.gather(holding(2, 1), holding(3, 2), holding(None, 0))

    assert asyncio.run(together()) == [2, 3, default]
    assert current() == default


def test_a_thread_does_not_change_the_options_of_another():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(options, digits=3).result()
    assert options().current.digits == 7
