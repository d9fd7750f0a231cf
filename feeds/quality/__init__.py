"""Which prices to believe, and what happened to each stock. A bar is judged by itself and earlier ones."""
