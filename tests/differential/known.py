"""The differences that docs/differences.md lists, as far as the drawn calls can meet them."""


def known_difference(step, problem, scope):
    return None
