"""How a reference grid prints: its variables and their values, not its predictions."""

from ancova.design.columns import label_of
from ancova.means.grid import Grid
from ancova.means.nesting import nesting_text

MAX_LEVELS_SHOWN = 10


def structure_lines(grid: Grid) -> list[str]:
    lines = ["'emmGrid' object with variables:"]
    for name, variable in grid.variables.items():
        texts = variable.texts(5, is_exact=True)
        if len(texts) > MAX_LEVELS_SHOWN:
            texts = [*map(label_of, variable.levels[:9]), "...", label_of(variable.levels[-1])]
        if name in grid.basis.fit.grid_variables:
            texts[0] = f"multivariate response levels: {texts[0]}"
        lines.append(f"    {name} = {'(predicted by other variables)' if name in grid.predicted else ', '.join(texts)}")
    if grid.nuisance:
        sizes = ", ".join(f"{name}({size})" for name, size in grid.nuisance.items())
        lines += ["Nuisance factors that have been collapsed by averaging:", f"    {sizes}"]
    if grid.nesting:
        lines.append(f"Nesting structure:  {nesting_text(grid.nesting)}")
    for title, scale in (("Transformation", grid.scale), ("Additional response transformation", grid.second_scale)):
        if scale and scale.announced:
            lines.append(f'{title}: "{scale.announced}" ')
    if dimension := grid.basis.null_space.basis.shape[1]:
        lines.append(f"Some things are non-estimable (null space dim = {dimension})")
    return lines
