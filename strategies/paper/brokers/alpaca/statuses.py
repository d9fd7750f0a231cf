"""What can become of an order for Alpaca."""

from typing import NamedTuple

# Ours, for an order that Alpaca has not been sent.
RECORDED = "recorded"
WOULD_BE_SENT = "would be sent"
NOT_SENT = "not sent"
NOT_TRADABLE = "not tradable"
NOT_SHORTABLE = "not shortable"

# Nothing more will fill. A day order that is done for the day, or whose settlement is being calculated, is over too.
ENDED = frozenset(
    {"filled", "canceled", "expired", "rejected", "replaced", "done_for_day", "calculated"}
    | {NOT_SENT, NOT_TRADABLE, NOT_SHORTABLE}
)
# It cannot trade and cannot be cancelled. It may come back to life during its session, but not after.
SUSPENDED = "suspended"
OPEN = frozenset(
    {"new", "accepted", "pending_new", "accepted_for_bidding", "held", "pending_review", "partially_filled", "stopped"}
    | {"pending_cancel", "pending_replace", SUSPENDED, RECORDED, WOULD_BE_SENT}
)


class Report(NamedTuple):
    """What Alpaca says of an order. `filled` is positive for a sale too."""

    status: str
    filled: float = 0.0
    price: float | None = None
    note: str = ""
    order_id: str = ""
