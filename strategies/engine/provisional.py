"""Money that changed hands at a price that nobody could get, and is put right when the stock trades again."""

from ...feeds.quality.quotes import LateMove
from .journal import Action
from .tape import Tape


class Provisional:
    """`amounts` has, by stock, what an account was paid at the stock's last price; negative for what it paid."""

    def __init__(self, tape: Tape) -> None:
        self.amounts: dict[int, float] = {}
        self._tape = tape
        self._next: dict[int, LateMove] = {}

    def add(self, row: int, stock: int, amount: float) -> None:
        """Note a sale at the close `row`."""
        delisted = self._tape.quotes.delisted
        if delisted is None or not delisted[row, stock]:  # a delisting return is the last word
            self.amounts[stock] = self.amounts.get(stock, 0.0) + amount
            self._watch(row, stock)

    def quiet_until(self, last: int) -> int:
        """The last row up to `last` before anything has to be put right."""
        return min([last, *(move.row - 1 for move in self._next.values())])

    def settle(self, row: int) -> list[Action]:
        """The differences that the session `row` brings."""
        actions = []
        for stock, move in [(stock, move) for stock, move in self._next.items() if move.row == row]:
            if difference := self.amounts[stock] * (move.multiple - 1):
                actions.append(Action(self._tape.days.item(row), stock, "reopened", 0, difference))
            self.amounts[stock] += difference
            del self._next[stock]
            if move.is_last:
                del self.amounts[stock]
            else:
                self._watch(row, stock)
        return actions

    def _watch(self, row: int, stock: int) -> None:
        if move := next(self._tape.quotes.late_moves(row, stock, self._tape.fill), None):
            self._next[stock] = move
