"""Text to terms: R's expression grammar, formulaic's term algebra, and R's labels."""
