"""One account: its cash, positions and orders, and the market rules by which orders fill."""
