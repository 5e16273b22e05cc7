"""The findings as sections, sentences and plots, for the screen, a page or a Word file."""
