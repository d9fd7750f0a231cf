"""Tables worked out from prices and results. Nothing here draws."""
