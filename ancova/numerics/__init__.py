"""Arrays in, records out. Nothing here knows of formulas, data frames or text."""
