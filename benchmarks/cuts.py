"""Minimum cuts: beside other libraries, and what expansion moves add to local search."""

import time
from dataclasses import replace

import numpy as np
from common import print_table, run_parts, timed
from graphs import noisy_regions, read_snakes
from scipy import sparse
from scipy.sparse import csgraph

from skstruct import GraphLabeler
from skstruct.compiled.threads import Threads
from skstruct.inference.search import LocalSearch
from skstruct.linear.prediction import decode, scores_of
from skstruct.structures import Labelings

SMOOTHING = 1500  # the cost of unlike neighbours; costs are whole numbers, as SciPy needs


def scipy_cut(costs, edges):
    n, weights = len(costs), np.full(2 * len(edges), SMOOTHING)
    tails = np.r_[edges.ravel(), np.full(n, n), :n]
    heads = np.r_[edges[:, ::-1].ravel(), :n, np.full(n, n + 1)]
    capacities = np.r_[weights, (costs - costs.min(axis=1, keepdims=True)).T.ravel()]
    network = sparse.csr_array((capacities.astype(np.int32), (tails, heads)), (n + 2, n + 2))
    return csgraph.maximum_flow(network, n, n + 1).flow_value + costs.min(axis=1).sum()


def pymaxflow_cut(costs, edges):
    import maxflow

    network, weights = maxflow.GraphFloat(), np.full(len(edges), SMOOTHING)
    network.add_grid_tedges(network.add_nodes(len(costs)), *costs.T)
    network.add_edges(*edges.T, weights, weights)
    return network.maxflow()


def libraries():
    """Needs `pip install pymaxflow`."""

    def row(side):
        ((pixels, edges),), (labels,) = noisy_regions(1, side, 2, 0)
        distances = [((pixels - pixels[labels == k].mean(axis=0)) ** 2).sum(2) for k in (0, 1)]
        costs = (500 * np.stack(distances, axis=2).reshape(-1, 2)).round()
        pairwise = np.tile(SMOOTHING * (np.eye(2) - 1), (len(edges), 1, 1))
        options = {"repeats": 5, "clock": time.process_time}
        scored, reading = timed(Labelings().given, [-costs], [pairwise], edges, **options)
        (y,), seconds = timed(scored.argmax, search="exact", **options)
        cost = costs[np.arange(len(y)), y].sum() + SMOOTHING * np.ptp(y[edges], axis=1).sum()
        peers = [timed(cut, costs, edges, **options) for cut in (scipy_cut, pymaxflow_cut)]
        assert all(flow == cost for flow, _ in peers)
        return side, *(f"{1000 * own:.1f}" for own in (reading, seconds, *np.array(peers)[:, 1]))

    header = "Side", "`given`", "Its `argmax`", "SciPy", "PyMaxflow"
    print_table("CPU milliseconds to cut an image", header, map(row, [16, 64, 256]))


def expansions():
    def row(name, train, X, y):
        model = GraphLabeler().fit(*train)._predictor()
        problem, truth, cells = model.task.problem(X), np.concatenate(y, axis=None), []
        blocks = replace(problem, space=problem.space._replace(least_expanded=10**9))
        always = replace(problem, space=problem.space._replace(least_expanded=0))
        for own, n_restarts in [(blocks, 1), (blocks, 100), (always, 1)]:
            search = own, model.weights, LocalSearch(n_restarts), Threads(1), 0
            repeats = 2 if n_restarts == 1 else 1
            found, seconds = timed(decode, *search, repeats=repeats, clock=time.process_time)
            accuracy = np.mean(np.array(model.task.labels)[found] == truth)
            score = scores_of(problem, model.weights, found).mean()
            cells.append(f"{score:,.1f}, {accuracy:.3f}, {seconds:.2f}")
        return name, *cells

    def rows():
        for n_labels, side, count in [(4, 64, 5), (10, 64, 5), (4, 8, 100)]:
            train = noisy_regions(10, 24, n_labels, 3)
            name = f"{n_labels} labels, {side} × {side}"
            yield row(name, train, *noisy_regions(count, side, n_labels, 6))
        yield row("Snakes", read_snakes("train"), *read_snakes("test"))

    header = "Data", "One search without", "100 without", "One with expansions"
    print_table("Mean score, accuracy, CPU seconds", header, rows())


if __name__ == "__main__":
    run_parts(libraries, expansions)
