"""The fitting functions that users call, the classes that carry their methods, and R's generics."""
