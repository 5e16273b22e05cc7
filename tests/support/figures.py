"""Read back what a plot has drawn."""

import numpy as np
from matplotlib.figure import Figure


def new_axes():
    return Figure().subplots()


def lines(ax, gid):
    """The coordinates of each line with this role: "points", "fit", "estimate" and so on."""
    return [line.get_xydata() for line in ax.lines if line.get_gid() == gid]


def drawn(ax, gid):
    return np.vstack([np.empty((0, 2)), *lines(ax, gid)])


def texts(holder):
    return [text.get_text() for text in holder.texts]
