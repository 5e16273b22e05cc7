"""The classical tests on samples and groups, which need no fitted model."""
