PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE account (id TEXT, options TEXT, session TEXT, cash REAL, rebalanced TEXT, margin_called INTEGER);
INSERT INTO "account" VALUES('03c5028e23aa14e2','{"market": "other", "thresholds": [0.01], "direction": "momentum", "books": ["buy"], "cash": 1100.0, "frictionless": false, "rules": {"commission": 0.0, "min_commission": 0.0, "sell_tax": 0.0, "transfer_fee": 0.0, "slippage": 0.0, "borrow_rate": 0.0}, "train": "5d", "observe": "1d", "hold": "3d", "model": "none", "rebased": false, "seed": 0, "device": "auto", "coverage": 0.8, "start": "2021-03-10", "broker": "builtin", "alpaca_url": "https://paper-api.alpaca.markets", "columns": [], "duplicates": "refuse", "offline": false}','2021-03-10',0.0,'2021-03-09',0);
CREATE TABLE actions (date TEXT, symbol TEXT, kind TEXT, shares NUMERIC, cash REAL);
CREATE TABLE daily (
    date TEXT PRIMARY KEY, value REAL, cash REAL, long REAL, short REAL, traded REAL, costs REAL, equal_weight REAL
);
INSERT INTO "daily" VALUES('2021-03-10',1200.0,0.0,1200.0,0.0,1100.0,0.0,4.54545454545454141737e-02);
CREATE TABLE holdings (date TEXT, symbol TEXT, shares NUMERIC, price REAL, value REAL, weight REAL);
INSERT INTO "holdings" VALUES('2021-03-10','A',100,12.0,1200.0,1.0);
INSERT INTO "holdings" VALUES('2021-03-10','',0,0.0,0.0,0.0);
CREATE TABLE orders (
    date TEXT, symbol TEXT, side TEXT, ordered NUMERIC, filled NUMERIC, price REAL, fees REAL, reason TEXT
);
INSERT INTO "orders" VALUES('2021-03-10','A','buy',100,100,11.0,0.0,'filled');
CREATE TABLE others (symbol TEXT PRIMARY KEY, shares REAL);
CREATE TABLE pending (symbol TEXT, side TEXT, shares NUMERIC, price REAL, waiting INTEGER);
CREATE TABLE rebalances (as_of TEXT PRIMARY KEY, first_day TEXT, refit INTEGER, elbow TEXT);
INSERT INTO "rebalances" VALUES('2021-03-09','2021-03-10',1,NULL);
CREATE TABLE signals (
    as_of TEXT, symbol TEXT, cluster INTEGER, observed_return REAL, cluster_return REAL, score REAL, rank INTEGER,
    PRIMARY KEY (as_of, symbol)
) WITHOUT ROWID;
INSERT INTO "signals" VALUES('2021-03-09','A',0,1.00000000000000088817e-01,5.00000000000000444089e-02,5.00000000000000444089e-02,1);
INSERT INTO "signals" VALUES('2021-03-09','B',0,0.0,5.00000000000000444089e-02,-5.00000000000000444089e-02,2);
CREATE TABLE stocks (
    symbol TEXT, shares REAL, unfilled REAL, waiting INTEGER, price REAL, factor REAL, idle INTEGER
);
INSERT INTO "stocks" VALUES('A',100.0,0.0,0,12.0,1.0,0);
CREATE TABLE tickets (
    session TEXT, client_id TEXT, round INTEGER, opens INTEGER, symbol TEXT, shares INTEGER, status TEXT,
    filled NUMERIC, price REAL, note TEXT, PRIMARY KEY (session, client_id)
);
COMMIT;
