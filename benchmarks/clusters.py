"""Worker processes beside one process. Needs the `dask` extra. Arguments choose parts.

`tagging`, `hungarian` and `english` read the wall clock, so they need two idle cores. `rounds` and
`english_rounds` count bytes and CPU time, so they can run more workers than there are cores;
other work on the machine would add to the heartbeats that they count.
"""

import gc
import os
import time
from contextlib import contextmanager
from functools import partial

import dask
import numpy as np
from common import data_path, print_table, read_tagging, run_parts, timed
from distributed import Client, LocalCluster
from tornado.iostream import IOStream

from skstruct import Parser, Tagger
from skstruct.formats import read_treebank

COUNTS, PROJECTED = (2, 4, 8), 64
BYTES_A_SECOND = 10e9 / 8  # of the network that is assumed, each way
# These run at rest too, so with more workers than cores they would be counted many times over.
NO_MONITORING = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
}

lbfgs = partial(Tagger, objective="conditional", solver="lbfgs", max_iter=30)


@contextmanager
def local_cluster(n_workers):
    """A client whose process also runs the scheduler."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    cluster = LocalCluster(n_workers=n_workers, memory_limit=0, **options)
    with cluster, Client(cluster) as client:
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
    with local_cluster(2) as client:
        for where in (None, client):
            make().fit(train[0][:80], train[1][:80], client=where)  # loads the compiled code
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
    return time.process_time(), getattr(IOStream, "n_bytes", 0)


def worker_meters(client):
    found = client.run(meters) if client else {}
    return [found[address] for address in sorted(found)]


def one_round(make, train, n_epochs, client=None):
    """(process, [CPU seconds, bytes]) for a mean epoch, with this process first."""
    readings = []

    def at_epoch(record):
        if record["epoch"] == 1:
            workers = worker_meters(client)
            readings.append([meters(), *workers])
        elif record["epoch"] == n_epochs - 1:  # the last one also fetches the weights
            readings.append([meters(), *worker_meters(client)])

    make(max_iter=n_epochs).fit(*train, callback=at_epoch, client=client)
    gc.collect()  # which frees the shards on the workers
    return np.subtract(readings[1], readings[0]) / (n_epochs - 2)


def scaling(name, alone, by_count):
    """Rows for each count of workers, and for a larger one by straight lines through them."""

    def row(count, client, overhead, n_bytes):
        worker = alone / count + overhead
        seconds = client[0] + worker + n_bytes / 2 / BYTES_A_SECOND
        of_client = f"{1e3 * client[0]:.1f}", f"{client[1] / 1e3:.1f}"
        of_worker = f"{1e3 * worker:.0f}", f"{n_bytes / 1e6:.1f}"
        shown = f"{count}, projected" if count == PROJECTED else count
        return name, shown, *of_client, *of_worker, f"{alone / seconds:.1f}"

    yield name, "One process", "", "", f"{1e3 * alone:.0f}", "", 1
    measured = []
    for count in COUNTS:
        own, *workers = by_count[count]
        seconds, n_bytes = np.max(workers, axis=0)
        measured.append((own, seconds - alone / count, n_bytes))
        yield row(count, *measured[-1])
    # A worker's steps grow with log k. The client's work should not grow, but is let grow with k.
    scales = np.array, np.log2, np.log2
    yield row(PROJECTED, *map(project, scales, zip(*measured, strict=True)))


def project(scale, values):
    slope, level = np.polyfit(scale(COUNTS), values, 1)
    return np.maximum(level + slope * scale(PROJECTED), np.max(values, axis=0))


def print_rounds(cases):
    """The first epoch, which is not counted, loads the compiled code."""
    count_bytes()
    alone = {name: one_round(*case)[0, 0] for name, case in cases.items()}
    found = {name: {} for name in cases}
    with dask.config.set(NO_MONITORING), local_cluster(max(COUNTS)) as client:
        client.run(count_bytes)
        for count in sorted(COUNTS, reverse=True):
            client.cluster.scale(count)
            while len(client.nthreads()) > count:
                time.sleep(0.5)
            for name, case in cases.items():
                found[name][count] = one_round(*case, client)
    header = "Training", "Workers", "Client and scheduler, ms", "Their kB"
    header += "Busiest worker, ms", "Its MB", "Speed-up of a round"
    rows = (row for name in cases for row in scaling(name, alone[name], found[name]))
    print_table("One round", header, rows)


def rounds():
    tags = read_tagging("ewt", "train")
    print_rounds({"EWT tags, L-BFGS": (lbfgs, tags, 22), "EWT tags": (Tagger, tags, 8)})


def english_rounds():
    print_rounds({"EWT trees": (Parser, treebank("ud-english-ewt", "train"), 4)})


if __name__ == "__main__":
    run_parts(tagging, hungarian, english, rounds, english_rounds)
