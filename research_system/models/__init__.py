"""The model protocol, its implementations, and the one metered way to call them."""
