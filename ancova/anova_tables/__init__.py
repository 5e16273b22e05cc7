"""Type II and III tables, linear hypotheses and effect sizes."""
