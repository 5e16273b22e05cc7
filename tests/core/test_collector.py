import gc
import weakref

import pytest

import ancova
from ancova.core.collector import collector_paused


class Cycle:
    def __init__(self):
        self.itself = self


def test_the_collector_runs_again_and_still_finds_garbage():
    with collector_paused():
        garbage = weakref.ref(Cycle())
    assert gc.isenabled()
    gc.collect()
    assert garbage() is None


def test_the_collector_runs_again_after_an_error():
    with pytest.raises(ImportError), collector_paused():
        raise ImportError
    assert gc.isenabled()


@pytest.mark.parametrize("name", ["lm", "no_such_name"])
def test_using_the_package_in_a_loop_does_not_put_off_the_collector(name):
    hasattr(ancova, name)
    garbage = weakref.ref(Cycle())
    for _ in range(20_000):
        Cycle()
        hasattr(ancova, name)
    assert garbage() is None


def test_a_stopped_collector_stays_stopped(request):
    request.addfinalizer(gc.enable)
    gc.disable()
    with collector_paused():
        pass
    assert not gc.isenabled()


def test_frozen_objects_stay_frozen(request):
    request.addfinalizer(gc.unfreeze)
    gc.freeze()
    with collector_paused():
        pass
    assert gc.get_freeze_count() > 10_000
