"""Scores: from the history up to a close to a value for each stock."""
