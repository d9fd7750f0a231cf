"""tslearn's k-Shape."""

from tslearn.clustering import KShape

__all__ = ["KShape"]
