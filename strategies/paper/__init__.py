"""Paper trading: an account in one SQLite file, brought forward one session at a time."""
