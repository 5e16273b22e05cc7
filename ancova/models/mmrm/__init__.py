"""Mixed models for repeated measures: a linear model whose errors are correlated within each subject."""
