"""The arithmetic of random effects, on arrays alone.

With weights absorbed into the rows, the response has covariance sigma^2 H, where H = I + Z G Z'. Z has a few columns
for each level of each grouping factor, and G repeats one small matrix, the factor's *spread*, over its levels.
Everything needs only the cross-products of Z and of W = [X, y], and so takes no pass over the rows.

Arrays put the levels on their last axis, so that each step is one operation over all of them: a factor's *blocks* are
(columns, columns, levels), and its *vectors* are (count, columns, levels).
"""
