"""Users' files and DataFrames, read by general rules into rows of bars."""
