"""The linear mixed model, whose likelihood needs only the cross-products of its rows."""
