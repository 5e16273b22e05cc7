"""generalized."""

__all__: list[str] = []
