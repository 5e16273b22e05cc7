"""What stands inside a call or on the left of a formula: R's expression grammar."""
