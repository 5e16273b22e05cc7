"""R's layout of numbers, tables and tests, and their Markdown, LaTeX and HTML."""
