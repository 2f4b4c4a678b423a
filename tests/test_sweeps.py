import csv
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest
from PIL import Image
from tiny import cli, code, logged, results, wait_for, write_notebook

import lipbook
from lipbook.corpus import write_folder
from lipbook.publish.execute import headline

LIPBOOK = [sys.executable, "-c", "from lipbook.cli import main; main()"]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LIPBOOK_SCHEDULER", "")  # so that --scheduler is undone after the test


def table(folder):
    with (folder / "results.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def gated_chapter(folder, waits="n_states == 1"):
    """A point for which `waits` is true goes on only once there is a file called `go`."""
    gate = f"import os, time\nwhile {waits} and not os.path.exists({str(folder / 'go')!r}):"
    cells = logged(folder / "log"), code(f"{gate}\n    time.sleep(0.05)")
    (folder / "log").touch()
    return write_notebook(folder / "in" / "x.ipynb", *cells, results("{'square': n_states**2}"))


def test_a_failed_point_stops_no_other_and_text_stays_text(tmp_path):
    fail = code("assert (n_states, label) != (2, '=1+1'), 'unlucky'")
    report = results("{'score': -n_states * tol, 'label': label}")
    path = write_notebook(tmp_path / "in" / "x.ipynb", fail, report)
    (tmp_path / "p.yml").write_text("tol: 0.5")
    axes = "-g", "n_states=1,2", "-g", r"label==1+1,$\x$"
    output = cli("sweep", path, *axes, "-f", "p.yml", "--out", "out", fails=True).output
    assert "At n_states=2, label==1+1: x failed in cell 4" in output
    rows = table(tmp_path / "out")
    assert [row["score"] for row in rows] == ["-0.5", "-0.5", "", "-1.0"]
    assert [row["label"] for row in rows] == ["'=1+1", r"$\x$"] * 2
    assert [row["error"] for row in rows] == ["", "", "AssertionError: unlucky", ""]
    assert headline(nbformat.read(tmp_path / "out" / rows[3]["notebook"], 4))["score"] == -1
    Image.open(tmp_path / "out" / "results.png").verify()


def test_a_sweep_reads_an_untidy_folder_at_each_point(tmp_path, small_corpus):
    write_folder(small_corpus.select(["one", "two"], ["s01", "s02"]), "class")
    (tmp_path / "class/s01/one/3.mp4").touch()
    load = code("import lipbook\ndata = lipbook.load_corpus(corpus, framing, words)")
    path = write_notebook(tmp_path / "in" / "x.ipynb", load, results("{'clips': len(data)}"))
    options = "--corpus", "class", "--framing", "mouth", "--skip-bad", "--out", "out"
    assert "3.mp4: left out" in cli("sweep", path, "-g", "words=[one],[one,two]", *options).output
    assert [row["clips"] for row in table(tmp_path / "out")] == ["4", "8"]


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        (["n_states=1,0"], "greater than 0"),
        (["tol=1,1.0"], "same value twice"),
        (["n_states"], "NAME=V1,V2"),
        (["grid=[1,2],[x]"], "integer"),
        (["n_states=" + ",".join("1" * 40), "tol=" + ",".join("1" * 40)], "1600 points"),
    ],
)
def test_a_bad_grid_is_refused_before_anything_runs(tmp_path, axes, message):
    options = [word for axis in axes for word in ("-g", axis)]
    assert message in cli("sweep", gated_chapter(tmp_path), *options, fails=True).output
    assert not (tmp_path / "log").read_text()


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_an_interrupted_sweep_resumes_even_twice_at_once(tmp_path, monkeypatch, stop):
    monkeypatch.setenv("LIPBOOK_JOBS", "1")
    log = tmp_path / "log"
    second_waits = gated_chapter(tmp_path, "os.path.getsize('../log') > len('1\\n')")
    command = [*LIPBOOK, "sweep", second_waits, "-g", "n_states=1,2", "--out", "out"]
    process = subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    try:
        wait_for(lambda: len(log.read_text().split()) == 2)
        process.send_signal(getattr(signal, stop))
        assert process.wait(60) != 0
    finally:
        process.kill()
        (tmp_path / "go").touch()
    assert [again.wait() for again in [subprocess.Popen(command) for _ in range(2)]] == [0, 0]
    finished, *later = log.read_text().split()
    assert finished not in later
    assert [row["square"] for row in table(tmp_path / "out")] == ["1", "4"]


@pytest.fixture
def cluster(tmp_path):
    distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    env = {"LIPBOOK_CACHE": str(tmp_path / "workers-cache")}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, env=env, **options) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


def kill_a_busy_worker(client):
    busy = []
    wait_for(
        lambda: busy.extend(name for name, tasks in client.processing().items() if tasks) or busy
    )
    [nanny] = [one for one in client.cluster.workers.values() if one.worker_address == busy[0]]
    os.kill(nanny.pid, signal.SIGKILL if os.name == "posix" else signal.SIGTERM)


def test_workers_and_a_cluster_that_loses_one_give_the_same_results(
    tmp_path, monkeypatch, small_corpus, cluster
):
    def evaluate(name, jobs):
        monkeypatch.setenv("LIPBOOK_CACHE", str(tmp_path / name))
        monkeypatch.setenv("LIPBOOK_JOBS", jobs)
        model = lipbook.recognizer("dct", n_mix=2, n_components=10)
        return lipbook.evaluate(model, small_corpus).predictions.tolist()

    alone = evaluate("one", "1")
    assert evaluate("two", "2") == alone
    address = cluster.scheduler.address
    with ThreadPoolExecutor(1) as pool:
        monkeypatch.setenv("LIPBOOK_SCHEDULER", address)
        running = pool.submit(evaluate, "remote", "1")
        kill_a_busy_worker(cluster)
        assert running.result(300) == alone
        assert list((tmp_path / "workers-cache").rglob("results/*/*"))

        monkeypatch.setenv("LIPBOOK_SCHEDULER", "")
        command = "sweep", gated_chapter(tmp_path), "-g", "n_states=1,2"
        running = pool.submit(cli, *command, "--scheduler", address, "--out", "far")
        try:
            wait_for(lambda: running.done() or "1" in (tmp_path / "log").read_text())
            kill_a_busy_worker(cluster)
        finally:
            (tmp_path / "go").touch()
        running.result(300)
    monkeypatch.setenv("LIPBOOK_SCHEDULER", "")
    cli(*command, "--out", "near")
    assert table(tmp_path / "far") == table(tmp_path / "near")
    assert [row["square"] for row in table(tmp_path / "far")] == ["1", "4"]
