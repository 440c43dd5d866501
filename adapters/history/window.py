"""The present turn and the last few before it, newest first for as long as the budget lasts."""

from runner.contract import Asking, Event, Selection, Services

from ..settings import at_least
from .log import EventLog
from .packing import Packing


class Window:
    def __init__(self, turns: int = 5) -> None:
        self._turns = at_least("turns", turns, 0)

    def start(self, services: Services) -> None:
        self._services, self._log = services, EventLog()

    def add(self, event: Event) -> None:
        self._log.add(event)

    def select(self, asking: Asking) -> Selection:
        packing = Packing(self._log, asking, self._services, asking.budget)
        packing.take_window(self._turns)
        return packing.selection()
