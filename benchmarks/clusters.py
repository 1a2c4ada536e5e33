"""Worker processes beside one process. Needs the `dask` extra. Arguments choose parts.

`tagging`, `hungarian` and `english` read the wall clock, so they need two idle cores. `rounds` and
`english_rounds` count bytes and CPU time, so they can run more workers than there are cores.
"""

import os
import time
from contextlib import contextmanager
from functools import partial

import numpy as np
from common import data_path, print_table, read_tagging, run_parts, timed
from distributed import Client, LocalCluster
from tornado.iostream import IOStream

from skstruct import Parser, Tagger
from skstruct.formats import read_treebank

COUNTS, PROJECTED = (2, 4, 8), 64
BYTES_A_SECOND = 10e9 / 8  # of the network that is assumed, each way
SECONDS_AT_REST = 3

lbfgs = partial(Tagger, objective="conditional", solver="lbfgs", max_iter=30)


@contextmanager
def local_cluster(n_workers, make, train):
    """A client whose process also runs the scheduler. All have loaded the compiled code."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    cluster = LocalCluster(n_workers=n_workers, memory_limit=0, **options)
    with cluster, Client(cluster) as client:
        for where in (None, client):
            make().fit(train[0][:80], train[1][:80], client=where)
        yield client


def treebank(folder, split):
    return read_treebank(data_path(f"{folder}/{split}.conllu"))


# Two workers


def cpu_times(client):
    """Of this process, and then of each worker."""
    workers = client.run(time.process_time)
    return np.array([time.process_time(), *map(workers.get, sorted(workers))])


def compare(name, make, train, test, repeats):
    seconds = []
    with local_cluster(2, make, train) as client:
        for _ in range(repeats):
            started = time.process_time()
            here, alone = timed(make().fit, *train)
            alone_cpu, before = time.process_time() - started, cpu_times(client)
            there, shared = timed(make().fit, *train, client=client)
            seconds.append([alone, shared, alone_cpu, *(cpu_times(client) - before)])
    alone, shared, alone_cpu, *cpu = np.median(seconds, axis=0)
    scores = (f"{100 * model.score(*test):.2f}" for model in (here, there))
    cpu = f"{alone_cpu:.1f}; {cpu[0]:.1f}; {cpu[1]:.1f} and {cpu[2]:.1f}"
    return name, f"{alone:.1f} s", f"{shared:.1f} s", f"{alone / shared:.2f}", *scores, cpu


def print_comparisons(rows):
    header = "Training", "One process", "Two workers", "Speed-up", "Score on one", "On two"
    cpu = "CPU seconds: one process; client and scheduler; workers"
    print_table(f"Two workers, on {os.cpu_count()} cores", (*header, cpu), rows)


def tagging():
    data = read_tagging("ewt", "train"), read_tagging("ewt", "test")
    makers = {"EWT tags": Tagger, "EWT tags, 30 iterations of L-BFGS": lbfgs}
    print_comparisons(compare(*maker, *data, repeats=3) for maker in makers.items())


def parse(name, folder):
    data = treebank(folder, "train"), treebank(folder, "test")
    print_comparisons([compare(f"{name} trees", Parser, *data, repeats=1)])


def hungarian():
    parse("Hungarian", "ud-hungarian-szeged")


def english():
    parse("EWT", "ud-english-ewt")


# One round


def count_bytes():
    """From now on, count all that this process sends and receives through Dask's sockets."""

    def counted(move):
        def call(stream, data):
            count = move(stream, data)
            IOStream.n_bytes += count or 0
            return count

        return call

    if not hasattr(IOStream, "n_bytes"):
        IOStream.n_bytes = 0
        IOStream.write_to_fd = counted(IOStream.write_to_fd)
        IOStream.read_from_fd = counted(IOStream.read_from_fd)


def meters():
    return time.monotonic(), time.process_time(), getattr(IOStream, "n_bytes", 0)


def worker_meters(client):
    found = client.run(meters) if client else {}
    return [found[address] for address in sorted(found)]


def one_round(make, train, n_epochs, client=None):
    """(process, [CPU seconds, bytes]) for a mean epoch, with this process first.

    Dask's heartbeats go on at rest, and a busy machine would stretch them, so they are taken off.
    """
    readings = []

    def start():
        workers = worker_meters(client)
        readings.append([meters(), *workers])

    def stop():
        readings.append([meters(), *worker_meters(client)])

    def at_epoch(record):
        if record["epoch"] == 1:
            start()
        elif record["epoch"] == n_epochs - 1:  # the last one also fetches the weights
            stop()
            start()
            time.sleep(SECONDS_AT_REST)
            stop()

    make(max_iter=n_epochs).fit(*train, callback=at_epoch, client=client)
    busy, at_rest = np.diff(readings, axis=0)[::2]
    return (busy - at_rest * busy[:, :1] / at_rest[:, :1])[:, 1:] / (n_epochs - 2)


def scaling(name, make, train, n_epochs):
    """Rows for each count of workers, and for a larger one by straight lines through them."""
    count_bytes()
    make().fit(train[0][:80], train[1][:80])
    alone, measured = one_round(make, train, n_epochs)[0, 0], []

    def row(count, client, overhead, n_bytes):
        worker = alone / count + overhead
        seconds = client[0] + worker + n_bytes / 2 / BYTES_A_SECOND
        of_client = f"{1e3 * client[0]:.1f}", f"{client[1] / 1e3:.1f}"
        of_worker = f"{1e3 * worker:.0f}", f"{n_bytes / 1e6:.1f}"
        shown = f"{count}, projected" if count == PROJECTED else count
        return name, shown, *of_client, *of_worker, f"{alone / seconds:.1f}"

    yield name, "One process", "", "", f"{1e3 * alone:.0f}", "", 1
    for count in COUNTS:
        with local_cluster(count, make, train) as client:
            client.run(count_bytes)
            own, *workers = one_round(make, train, n_epochs, client)
        seconds, n_bytes = np.max(workers, axis=0)
        measured.append((own, seconds - alone / count, n_bytes))
        yield row(count, *measured[-1])
    # A worker's steps grow with log k. The client's work should not grow, but is let grow with k.
    scales = np.array, np.log2, np.log2
    yield row(PROJECTED, *map(project, scales, zip(*measured, strict=True)))


def project(scale, values):
    slope, level = np.polyfit(scale(COUNTS), values, 1)
    return np.maximum(level + slope * scale(PROJECTED), np.max(values, axis=0))


def print_rounds(*cases):
    header = "Training", "Workers", "Client and scheduler, ms", "Their kB"
    header += "Busiest worker, ms", "Its MB", "Speed-up of a round"
    print_table("One round", header, (row for case in cases for row in scaling(*case)))


def rounds():
    tags = read_tagging("ewt", "train")
    print_rounds(("EWT tags, L-BFGS", lbfgs, tags, 22), ("EWT tags", Tagger, tags, 10))


def english_rounds():
    print_rounds(("EWT trees", Parser, treebank("ud-english-ewt", "train"), 4))


if __name__ == "__main__":
    run_parts(tagging, hungarian, english, rounds, english_rounds)
