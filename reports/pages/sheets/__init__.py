"""What a tear-sheet needs beyond a plain call to quantstats."""
