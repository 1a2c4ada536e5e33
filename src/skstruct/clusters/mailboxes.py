"""Messages from worker to worker, over Dask's own connections and so under its TLS."""

import asyncio
from collections.abc import Hashable
from concurrent.futures import Future
from typing import Any

from distributed.core import Status
from distributed.protocol import to_serialize

from skstruct.clusters.pickled import Pickled

_SECONDS_BETWEEN_CHECKS = 0.2

_open: dict[tuple[str, int], "Mailbox"] = {}  # in this process, by team and rank


class TeamLostError(Exception):
    """A member is gone or out of reach, or the client wants no more of the team."""


class Mailbox:
    """One member's messages. Its task sends and receives; the worker's event loop delivers."""

    def __init__(self, team: str, addresses: list[str], worker: Any) -> None:
        self._team, self._addresses, self._worker = team, addresses, worker
        self._letters: dict[Hashable, Future[Any]] = {}
        self._is_cut_off = False

    @staticmethod
    def find(team: str, rank: int) -> "Mailbox | None":
        return _open.get((team, rank))

    def close(self, rank: int) -> None:
        self._worker.loop.add_callback(self._close, rank)

    def _close(self, rank: int) -> None:
        """Whoever still waits for a letter gets `None`. It runs on the loop, as they do."""
        del _open[self._team, rank]
        for letter in self._letters.values():
            if not letter.done():
                letter.set_result(None)

    def letter(self, tag: Hashable) -> Future[Any]:
        """The place of a message, for whichever of its sender and its reader comes first."""
        return self._letters.setdefault(tag, Future())

    def discard(self, tag: Hashable) -> None:
        self._letters.pop(tag, None)

    def send(self, rank: int, tag: Hashable, message: Any) -> None:
        self._worker.loop.add_callback(self._send, rank, tag, Pickled.of(message))

    def receive(self, tag: Hashable) -> Any:
        letter = self.letter(tag)
        while self._is_wanted():
            try:
                message = letter.result(_SECONDS_BETWEEN_CHECKS)
            except TimeoutError:
                continue
            self.discard(tag)
            return message.view()
        raise TeamLostError

    async def _send(self, rank: int, tag: Hashable, message: Pickled) -> None:
        peer = self._worker.rpc(self._addresses[rank])
        try:
            await peer.skstruct_deliver(
                team=self._team, rank=rank, tag=tag, message=to_serialize(message)
            )
        except (Exception, asyncio.CancelledError):
            self._is_cut_off = True

    def _is_wanted(self) -> bool:
        """Dask cannot stop a running task, but marks it once no client waits for it."""
        worker = self._worker
        task = worker.state.tasks.get(worker.get_current_task())
        is_cancelled = task is None or task.state == "cancelled"
        is_closing = worker.status in (Status.closing, Status.closed)
        return not (is_cancelled or is_closing or self._is_cut_off)


def open_mailboxes(team: str, addresses: list[str], dask_worker: Any = None) -> None:
    """Make the mailboxes of those members whose address is this worker's."""
    dask_worker.handlers["skstruct_deliver"] = _deliver
    for rank, address in enumerate(addresses):
        if address == dask_worker.address:
            _open[team, rank] = Mailbox(team, addresses, dask_worker)


def _deliver(team: str, rank: int, tag: Hashable, message: Pickled) -> None:
    if mailbox := Mailbox.find(team, rank):
        mailbox.letter(tag).set_result(message)
