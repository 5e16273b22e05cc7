"""Tables for papers that no single result gives."""
