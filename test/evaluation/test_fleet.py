"""Folders of bags give the same results in one process, in several, and on a cluster."""

import json
import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from support import bag_of, first_seconds, gyro_denoise, refusal

from gyro_denoise_ros import api
from gyro_denoise_ros.evaluation import fleet

OUTAGES = [api.Outage(35, 10)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("fleet")
    (root / "monday").mkdir()
    shutil.copytree(bag_of(first_seconds(50), root / "monday" / "van"), root / "tuesday" / "van")
    bag_of(first_seconds(50), root / "tuesday" / "car.mcap")
    (root / "monday" / "broken.mcap").write_text("not a bag")
    return root


@pytest.fixture(scope="module")
def alone(folder):
    return api.evaluate(folder, outages=OUTAGES)


def test_a_bad_bag_is_reported_and_the_rest_go_on(capsys, folder, alone, tmp_path):
    for name in ("van", "broken"):
        (tmp_path / f"{name}.outages.csv").write_text("start,duration\n35,10\n")
    outputs = "--json", tmp_path / "a.json", "--junit", tmp_path / "a.xml"
    status, text, errors = gyro_denoise(
        capsys, "evaluate", folder, "--outages", tmp_path, "--jobs", 2, *outputs
    )
    assert status == 2
    causes = "not an MCAP", "car.outages.csv", "2 of 4 bags"
    assert all(map(str.__contains__, errors.splitlines()[-3:], causes))
    assert all(name in text for name in ("monday/van", "tuesday/van"))
    drifts = [outage["drift"] for outage in json.loads(outputs[1].read_text())["outages"]]
    assert drifts == [alone.outages[0].drift] * 2
    assert outputs[3].read_text().count("<error") == 2


def test_a_process_killed_part_way_loses_nothing(folder, alone):
    def workers():
        children = psutil.Process().children()
        return [child for child in children if "--multiprocessing-fork" in child.cmdline()]

    others = workers()
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(api.evaluate, folder, outages=OUTAGES, jobs=2)
        while len(started := [each for each in workers() if each not in others]) < 2:
            assert not running.done()
            time.sleep(0.02)
        started[0].kill()
        assert running.result() == alone


def test_a_dask_worker_killed_part_way_loses_nothing(folder, alone):
    distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **local) as cluster,
        distributed.Client(cluster) as client,
        ThreadPoolExecutor(1) as thread,
    ):
        nannies = {nanny.worker_address: nanny.pid for nanny in cluster.workers.values()}
        address = cluster.scheduler_address
        running = thread.submit(api.evaluate, folder, outages=OUTAGES, scheduler=address)
        while not (busy := [worker for worker, jobs in client.processing().items() if jobs]):
            assert not running.done()
            time.sleep(0.02)
        psutil.Process(nannies[busy[0]]).kill()
        assert running.result() == alone
        assert busy[0] not in client.nthreads()


def test_a_scheduler_that_does_not_answer(capsys, folder, monkeypatch):
    pytest.importorskip("distributed", reason="needs the cluster extra")
    monkeypatch.setattr(fleet, "CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*reserved.getsockname())
        assert "cannot reach" in refusal(capsys, "evaluate", folder, "--scheduler", address)
