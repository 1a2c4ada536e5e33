"""An object beside each shard, whose methods the client calls on all shards at once.

Each member is one long Dask task, so what it holds stays in place, and it ends when the client
drops the team. The client gives a call to member 0, from which it spreads down a tree.
"""

import asyncio
import itertools
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, NamedTuple

from distributed import secede
from distributed import wait as wait_for_tasks

from skstruct.clusters.connection import SECONDS_BETWEEN_CHECKS, begin_run, plain_errors
from skstruct.clusters.mailboxes import Mailbox, TeamLostError, open_mailboxes
from skstruct.clusters.peers import Peers
from skstruct.clusters.pickled import Pickled
from skstruct.clusters.shards import Held, Shards, running_on_shard

_SECONDS_BETWEEN_LOOKS = 0.05


class _Call(NamedTuple):
    method: str
    arguments: tuple[Any, ...]
    is_for_all: bool  # whether the client reaches every member, and wants every answer


class Team:
    """After any error, `TeamLostError` among them, it is of no more use."""

    def __init__(self, shards: Shards[Any], make: Callable[..., Any], own: list[Any]) -> None:
        """Each member is the value of the context manager `make(shard, peers, own[rank])`."""
        self._shards, self._name = shards, uuid.uuid4().hex
        self._numbers, self._tasks = itertools.count(), list[Any]()
        with plain_errors(shards.client):
            self._addresses = addresses = shards.locate()
            self._run(open_mailboxes, addresses, on=addresses)
            for rank, (future, name) in enumerate(shards.pieces):
                recipe = Pickled.of((make, own[rank]))
                arguments = self._name, rank, len(shards), future, name, recipe
                self._tasks.append(
                    shards.client.submit(_serve, *arguments, workers=[addresses[rank]], pure=False)
                )

    def ask_one(self, method: str, *arguments: Any) -> Any:
        """Call a method of every member, and return the answer of the first."""
        return self._ask(_Call(method, arguments, False), self._addresses[:1])[0]

    def ask_all(self, method: str, *arguments: Any) -> list[Any]:
        return self._ask(_Call(method, arguments, True), self._addresses)

    def close(self) -> None:
        """End the members' tasks now, so that the cluster can be shut down at once."""
        with suppress(TeamLostError, OSError), plain_errors(self._shards.client):
            tasks, self._tasks = self._tasks, []
            self._run(_relay, next(self._numbers), None, self._addresses, on=self._addresses)
            wait_for_tasks(tasks, SECONDS_BETWEEN_CHECKS)

    def abandon(self) -> None:
        """Without waiting, and even if a traceback keeps the team alive."""
        self._tasks.clear()

    def _ask(self, call: _Call, addresses: list[str]) -> list[Any]:
        with plain_errors(self._shards.client):
            found = self._run(_relay, next(self._numbers), call, addresses, on=addresses)
            answers = {rank: answer for own in found.values() for rank, answer in own.items()}
            if None in answers.values():
                self._watch(Future())  # until the cause is known
        return [self._shards.unwrap(Held(*answers[rank].open())) for rank in sorted(answers)]

    def _run(self, function: Callable[..., Any], *arguments: Any, on: list[str]) -> Any:
        running = begin_run(self._shards.client, function, self._name, *arguments, on=list(set(on)))
        try:
            self._watch(running)
            if isinstance(running.exception(), OSError):
                raise TeamLostError
            return running.result()
        finally:
            running.cancel()

    def _watch(self, running: Future[Any]) -> None:
        """Wait for a call, unless a member fails first."""
        checked = time.monotonic()
        while not wait([running], _SECONDS_BETWEEN_LOOKS).done:
            if ended := [task for task in self._tasks if task.done()]:
                for task in ended:
                    if task.status != "finished":
                        task.result()  # raises
                raise TeamLostError
            if time.monotonic() > checked + SECONDS_BETWEEN_CHECKS:
                if set(self._addresses) - set(self._shards.client.nthreads()):
                    raise TeamLostError
                checked = time.monotonic()


# The rest runs on workers.


def _serve(team: str, rank: int, count: int, shard: Held, name: str | int, recipe: Pickled) -> None:
    if (mailbox := Mailbox.find(team, rank)) is None:
        return  # its worker died, and Dask has run the task again
    secede()  # members wait for each other, and two may share a worker
    given: dict[str, None] = {}
    try:
        peers, (make, own) = Peers(rank, count, mailbox), recipe.open()
        with suppress(TeamLostError), make(shard.value, peers, own) as member:
            for number in itertools.count():
                if (call := mailbox.receive(f"call {number}")) is None:
                    break
                for child in [] if call.is_for_all else peers.children():
                    mailbox.send(child, f"call {number}", call)
                with running_on_shard(name, given):
                    answer = getattr(member, call.method)(*call.arguments)
                if call.is_for_all or rank == 0:
                    reply = Pickled.of((answer, tuple(given)))
                    mailbox.letter(f"answer {number}").set_result(reply)
                    del reply
                del answer  # it may be large
    finally:
        mailbox.close(rank)


async def _relay(
    team: str, number: int, call: _Call | None, addresses: list[str], dask_worker: Any = None
) -> dict[int, Pickled | None]:
    """The answers of this worker's members, by rank. One that has ended gives `None`."""

    async def ask(mailbox: Mailbox | None) -> Pickled | None:
        if mailbox is None:
            return None
        answer = mailbox.letter(f"answer {number}")
        mailbox.letter(f"call {number}").set_result(Pickled.of(call))
        found: Pickled | None = await asyncio.wrap_future(answer)
        mailbox.discard(f"answer {number}")
        return found

    ranks = [rank for rank, address in enumerate(addresses) if address == dask_worker.address]
    answers = await asyncio.gather(*(ask(Mailbox.find(team, rank)) for rank in ranks))
    return dict(zip(ranks, answers, strict=True))
