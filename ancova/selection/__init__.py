"""Choose among models: one term at a time, stepwise, or among all subsets."""
