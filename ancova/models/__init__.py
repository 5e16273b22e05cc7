"""One folder for each kind of model: its function, fit, solver, summary and tables."""
