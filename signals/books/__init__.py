"""Books: from a signal and the present holdings to weights."""
