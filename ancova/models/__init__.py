"""lm, glm and coxph as siblings behind one interface, `Fit`."""
