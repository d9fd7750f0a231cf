"""One module for each command: its settings, its Python function and what it prints."""
