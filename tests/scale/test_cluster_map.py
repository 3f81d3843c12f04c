import itertools
import os
import platform
import socket
import sys

import distributed
import pytest
from dask_cluster import cluster as cluster
from dask_cluster import local_cluster

from causalcli import InputError, NotEstimableError
from causalcli.cluster import Kept, connected, mapper


def test_without_a_scheduler_the_map_is_local():
    with mapper(None) as spread:
        assert list(spread(lambda item: (item, os.getpid()), range(5))) == [(item, os.getpid()) for item in range(5)]


def test_outcomes_keep_their_order_and_items_arrive_as_they_are(cluster):
    items = [(len, "text"), {"a": (1, 2)}, *range(20)]
    with mapper(cluster.scheduler_address) as spread:
        outcomes = list(spread(lambda item: (item, os.getpid()), items))
    assert [item for item, _ in outcomes] == items
    assert os.getpid() not in {process for _, process in outcomes}


def test_it_reads_only_a_little_ahead(cluster):
    endless = itertools.count()
    with mapper(cluster.scheduler_address) as spread:
        assert list(itertools.islice(spread(abs, endless), 3)) == [0, 1, 2]
    assert next(endless) < 20


def test_an_error_on_a_worker_comes_back_as_itself(cluster):
    def refuse(item):
        raise NotEstimableError("no overlap", "trim")

    with mapper(cluster.scheduler_address) as spread, pytest.raises(NotEstimableError) as caught:
        list(spread(refuse, [1]))
    assert (caught.value.cause, caught.value.fix) == ("no overlap", "trim")


def test_a_worker_lost_mid_run_is_survived(cluster, tmp_path):
    died = tmp_path / "died"

    def square(item):
        if item == 7 and not died.exists():
            died.touch()
            os._exit(1)
        return item * item

    with mapper(cluster.scheduler_address) as spread:
        assert list(spread(square, range(20))) == [item * item for item in range(20)]
    assert died.exists()


def test_an_unreachable_address_is_an_input_error(monkeypatch):
    monkeypatch.setattr("causalcli.cluster._CONNECT_WITHIN", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
    with pytest.raises(InputError, match=f"no Dask scheduler answers at {address}"), mapper(address):
        pass
    with pytest.raises(InputError, match="cannot use scheduler="), mapper(address.replace("tcp", "http")):
        pass


def test_a_blank_address_starts_no_cluster():
    with pytest.raises(InputError, match="is not an address"), mapper(" "):
        pass


def test_the_missing_extra_is_named(monkeypatch, cluster):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"causalcli\[dask\]"), mapper(cluster.scheduler_address):
        pass


def test_workers_with_another_version_are_refused(monkeypatch, cluster):
    cluster.wait_for_workers(1)
    monkeypatch.setattr("causalcli.__version__", "0.0.0")
    with pytest.raises(InputError, match=r"worker .* has causalcli"), mapper(cluster.scheduler_address):
        pass


def test_workers_without_the_package_are_refused(cluster):
    def hide():
        sys.modules["hidden"], sys.modules["causalcli"] = sys.modules.get("causalcli"), None

    def restore():
        del sys.modules["causalcli"]
        if hidden := sys.modules.pop("hidden"):
            sys.modules["causalcli"] = hidden

    cluster.wait_for_workers(2)
    with distributed.Client(cluster, set_as_default=False) as client:
        client.run(hide)
        try:
            with pytest.raises(InputError, match="cannot import causalcli"), mapper(cluster.scheduler_address):
                pass
        finally:
            client.run(restore)


def test_a_scheduler_without_workers_or_that_goes_away_is_an_input_error(monkeypatch):
    monkeypatch.setattr("causalcli.cluster._LOOK_EVERY", 0.05)
    monkeypatch.setattr("causalcli.cluster._CONNECT_WITHIN", 0.5)
    monkeypatch.setattr("causalcli.cluster._WAIT_FOR_WORKERS", 0.2)
    with local_cluster(workers=0) as empty, mapper(empty.scheduler_address) as spread:
        with pytest.raises(InputError, match="has no workers"):
            list(spread(abs, [1]))
        empty.close()
        with pytest.raises(InputError, match="lost the Dask scheduler"):
            list(spread(abs, [1]))


def test_a_kept_item_is_made_once_and_again_if_its_worker_is_lost(cluster, tmp_path):
    log = tmp_path / "made"

    def make():
        with log.open("a") as lines:
            lines.write("made\n")
        return -7

    def dying_once(item):
        if log.read_text() == "made\n":
            os._exit(1)
        return item

    with connected(cluster.scheduler_address) as spread:
        items = [Kept(make), -2]
        assert [list(spread(abs, items)) for _ in range(3)] == [[7, 2]] * 3
        assert log.read_text() == "made\n"
        assert list(spread(dying_once, items[:1])) == [-7]


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the setting is glibc's")
def test_work_reuses_freed_memory_and_leaves_the_workers_as_they_were(cluster):
    def page_faults(_=None):
        import resource

        before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
        for _ in range(20):
            bytearray(b"x") * 30_000_000
        return resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before

    with connected(cluster.scheduler_address) as spread:
        (during,) = spread(page_faults, [None])
        after = spread.client.submit(page_faults).result()
    assert 5 * during < after


def test_starting_a_cluster_leaves_the_environment_alone(cluster):
    with mapper(cluster.scheduler_address) as spread:
        (in_worker,) = spread(os.getenv, ["MALLOC_TRIM_THRESHOLD_"])
    assert in_worker == "65536" != os.getenv("MALLOC_TRIM_THRESHOLD_")
