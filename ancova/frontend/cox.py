"""cox."""

__all__: list[str] = []
