"""The one-call `ancova()` report, and tables for papers."""
