"""The default model, in NumPy: a causal TCN autoencoder that keeps the days apart, the KL stage, and peer baskets."""
