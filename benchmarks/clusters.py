"""Two worker processes beside one process. Needs the `dask` extra. Arguments choose parts."""

from common import data_path, print_table, read_tagging, run_parts, timed
from distributed import Client, LocalCluster

from skstruct import Parser, Tagger
from skstruct.formats import read_treebank

HEADER = "Work", "One process", "Two workers", "Speed-up", "Score on one", "Score on two"


def row(name, make, train, test):
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        runs = []
        for where in (None, client):
            make().fit(train[0][:40], train[1][:40], client=where)  # loads the compiled code
            runs.append(timed(make().fit, *train, client=where))
    (here, alone), (there, shared) = runs
    scores = (f"{100 * model.score(*test):.2f}" for model in (here, there))
    return name, f"{alone:.1f} s", f"{shared:.1f} s", f"{alone / shared:.2f}", *scores


def tagging():
    data = read_tagging("ewt", "train"), read_tagging("ewt", "test")
    makers = {
        "EWT tags": Tagger,
        "EWT tags, L-BFGS": lambda: Tagger(objective="conditional", solver="lbfgs", max_iter=30),
    }
    print_table("Tagging", HEADER, (row(*maker, *data) for maker in makers.items()))


def parse(name, folder):
    data = (read_treebank(data_path(f"{folder}/{split}.conllu")) for split in ("train", "test"))
    print_table("Parsing", HEADER, [row(f"{name} trees", Parser, *data)])


def hungarian():
    parse("Hungarian", "ud-hungarian-szeged")


def english():
    parse("EWT", "ud-english-ewt")


if __name__ == "__main__":
    run_parts(tagging, hungarian, english)
