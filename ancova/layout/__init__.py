"""R's rules for setting numbers, vectors, matrices and coefficient tables as lines of text."""
