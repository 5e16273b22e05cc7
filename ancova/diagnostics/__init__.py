"""Checks of a fit's assumptions and of each row's influence, and standard errors that need fewer assumptions."""
