"""Rendering line charts as PNG images."""

import io
import math
from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

type Series = Mapping[str, Sequence[float]]  # By legend label, a value for each step from 1.

_COLUMN_COUNT = 2
_PANEL_WIDTH_INCHES = 4.2
_PANEL_HEIGHT_INCHES = 3.0
_LINE_STYLES = ("-o", "--", ":")


def render_line_panels(
    title: str, step_name: str, panels: Mapping[str, Series], selected_step: int
) -> bytes:
    """Render a grid of line charts.

    Args:
        title: The figure's title.
        step_name: The label of the x axis.
        panels: Up to three series for each panel, by the label of its y axis.
        selected_step: The step to highlight in gray.

    Returns:
        The PNG image.
    """
    row_count = math.ceil(len(panels) / _COLUMN_COUNT)
    size = _COLUMN_COUNT * _PANEL_WIDTH_INCHES, row_count * _PANEL_HEIGHT_INCHES
    figure = Figure(size, layout="constrained")
    figure.suptitle(title)
    for index, (y_label, series) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(row_count, _COLUMN_COUNT, index, xlabel=step_name, ylabel=y_label)
        axes.axvspan(
            selected_step - 0.2, selected_step + 0.2, color="0.88", label=f"chosen {step_name}"
        )
        for style, (label, values) in zip(_LINE_STYLES, series.items(), strict=False):
            axes.plot(range(1, len(values) + 1), values, style, label=label, markersize=4)
        axes.xaxis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130)
    return image.getvalue()
