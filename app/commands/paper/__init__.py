"""``clusterpick paper``: `commands` is the command line, and `functions` does the same from Python."""
