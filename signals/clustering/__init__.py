"""From training windows to clusters and baskets: what each model is shown, the workers and the cache."""
