"""The tables of an account's file. A new file is made by the same steps that bring an old one up to date."""

import sqlite3

# NUMERIC keeps whole shares as integers. Dates are ISO text.
_FORMAT_1 = """
CREATE TABLE account (id TEXT, options TEXT, session TEXT, cash REAL, rebalanced TEXT, margin_called INTEGER);
CREATE TABLE stocks (
    symbol TEXT, shares REAL, unfilled REAL, waiting INTEGER, price REAL, factor REAL, idle INTEGER
);
CREATE TABLE pending (symbol TEXT, side TEXT, shares NUMERIC, price REAL, waiting INTEGER);
CREATE TABLE rebalances (as_of TEXT PRIMARY KEY, first_day TEXT, refit INTEGER, elbow TEXT);
CREATE TABLE signals (
    as_of TEXT, symbol TEXT, cluster INTEGER, observed_return REAL, cluster_return REAL, score REAL, rank INTEGER,
    PRIMARY KEY (as_of, symbol)
) WITHOUT ROWID;
CREATE TABLE orders (
    date TEXT, symbol TEXT, side TEXT, ordered NUMERIC, filled NUMERIC, price REAL, fees REAL, reason TEXT
);
CREATE TABLE holdings (date TEXT, symbol TEXT, shares NUMERIC, price REAL, value REAL, weight REAL);
CREATE TABLE actions (date TEXT, symbol TEXT, kind TEXT, shares NUMERIC, cash REAL);
CREATE TABLE daily (
    date TEXT PRIMARY KEY, value REAL, cash REAL, long REAL, short REAL, traded REAL, costs REAL, equal_weight REAL
);
CREATE TABLE tickets (
    session TEXT, client_id TEXT, round INTEGER, opens INTEGER, symbol TEXT, shares INTEGER, status TEXT,
    filled NUMERIC, price REAL, note TEXT, PRIMARY KEY (session, client_id)
);
CREATE TABLE others (symbol TEXT PRIMARY KEY, shares REAL);
"""

_FORMAT_2 = """
-- The fields of the broker's state that have no column, as JSON.
ALTER TABLE account ADD COLUMN more TEXT;
ALTER TABLE stocks ADD COLUMN more TEXT;
-- An earlier close of each stock, by which the next run tells a restated past from one corrected price.
UPDATE stocks SET more = (
    SELECT printf('{"closes": [{"day": "%s", "close": %!.17g}]}', date, price) FROM holdings
    WHERE symbol = stocks.symbol AND NOT EXISTS (
        SELECT 1 FROM actions WHERE symbol = stocks.symbol AND shares != 0 AND actions.date >= holdings.date
    )
    ORDER BY date DESC LIMIT 1
);
-- The options that wait for the next rebalance, and the day from which rebalances count if that is not the start.
ALTER TABLE account ADD COLUMN next_options TEXT;
ALTER TABLE account ADD COLUMN anchor TEXT;
-- What the last run had to say of the prices, as JSON.
ALTER TABLE account ADD COLUMN notes TEXT;
-- By symbol, what 1 in each of the index's stocks had become at the last close, as JSON.
ALTER TABLE account ADD COLUMN index_growth TEXT;
CREATE TABLE earlier_options (until TEXT PRIMARY KEY, options TEXT);
CREATE TABLE changes (date TEXT, option TEXT, old TEXT, new TEXT, since TEXT);

ALTER TABLE rebalances ADD COLUMN observed_from TEXT;
-- 1 where the signal's target is stored, 0 where it was never traded, and NULL for a signal of format 1.
ALTER TABLE rebalances ADD COLUMN traded INTEGER;
ALTER TABLE signals ADD COLUMN value REAL;
ALTER TABLE signals ADD COLUMN peer_value REAL;
ALTER TABLE signals ADD COLUMN volatility REAL;
UPDATE signals SET value = observed_return, peer_value = cluster_return;
CREATE TABLE peers (as_of TEXT, symbol TEXT, peer TEXT, weight REAL, PRIMARY KEY (as_of, symbol, peer)) WITHOUT ROWID;
CREATE TABLE targets (
    as_of TEXT, symbol TEXT, weight REAL, own_weight REAL, pool TEXT, unaffordable INTEGER, PRIMARY KEY (as_of, symbol)
) WITHOUT ROWID;

CREATE TABLE entries (date TEXT, kind TEXT, amount REAL, positions TEXT);
CREATE TABLE fills (
    date TEXT, symbol TEXT, side TEXT, shares INTEGER, price REAL, fees REAL, id TEXT, file TEXT, origin TEXT,
    replaced INTEGER
);
CREATE TABLE fill_costs (
    date TEXT, symbol TEXT, side TEXT, shares NUMERIC, price REAL, fees REAL, builtin_price REAL, builtin_fees REAL
);
CREATE TABLE snapshots (session TEXT PRIMARY KEY, actions INTEGER, state TEXT);
CREATE TABLE restatements (session TEXT, symbol TEXT, factor REAL, PRIMARY KEY (session, symbol));
CREATE TABLE renames (date TEXT, old TEXT, new TEXT);
CREATE TABLE order_lists (session TEXT PRIMARY KEY, name TEXT, digest TEXT);
CREATE TABLE splits (symbol TEXT PRIMARY KEY, ratio REAL, shares REAL, cash REAL, ignored INTEGER);
CREATE INDEX orders_by_date ON orders (date);
CREATE INDEX actions_by_date ON actions (date);
"""

_STEPS = (_FORMAT_1, _FORMAT_2)
FORMAT_VERSION = len(_STEPS)


def upgrade(connection: sqlite3.Connection, version: int) -> None:
    """Bring a file from `version`, which is 0 for an empty one, to the latest format in one transaction."""
    connection.executescript(f"BEGIN; {''.join(_STEPS[version:])} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;")
