"""SVG figures in a shared style. Each has a single panel, so pages can reflow them."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# The Okabe-Ito palette, which is distinguishable with colour vision deficiency.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
SKY_BLUE = "#56B4E9"
PURPLE = "#CC79A7"
GREY = "#6B6B6B"
CLASS_COLOURS = (BLUE, ORANGE, GREEN, PURPLE, SKY_BLUE, RED, GREY)

# The layout is fixed, because an automatic one would double the rendering time.
_WIDTH_INCHES = 3.6
_AXES_RIGHT_FRACTION = 0.96
_BOTTOM_MARGIN_INCHES = 0.5
_TOTAL_VERTICAL_MARGIN_INCHES = 0.85
_TITLE_OFFSET_INCHES = 0.18
_MAX_LABEL_LENGTH = 24
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "text.parse_math": False,  # a user's name may contain $
    "svg.fonttype": "none",
    "svg.hashsalt": "svdcurate",  # makes the SVG output deterministic
}


def shorten_label(label: str) -> str:
    """Return `label`, with an ellipsis in its middle if it is too long for a figure."""
    if len(label) <= _MAX_LABEL_LENGTH:
        return label
    end_length = _MAX_LABEL_LENGTH // 2
    return f"{label[: end_length - 1]}…{label[-end_length:]}"


@dataclass(frozen=True)
class SvgFigure:
    """A rendered figure."""

    title: str
    svg: bytes

    @property
    def uri(self) -> str:
        """The figure as a data URI."""
        return f"data:image/svg+xml;base64,{base64.b64encode(self.svg).decode()}"


@dataclass
class FigureCollection:
    """Rendered figures by section and name. If `synthetic` is True, each has a watermark."""

    synthetic: bool = False
    sections: dict[str, dict[str, SvgFigure]] = field(default_factory=dict)

    @contextmanager
    def add_figure(
        self,
        section: str,
        name: str,
        title: str,
        *,
        xlabel: str = "",
        ylabel: str = "",
        left_margin: float = 0.18,
        width_inches: float = _WIDTH_INCHES,
        height_inches: float = 2.6,
    ) -> Iterator[Axes]:
        """Yield the axes of a new figure, and store it as SVG when the block exits.

        `left_margin` is a fraction of the figure's width.
        """
        svg_buffer = io.BytesIO()
        with mpl.rc_context(_STYLE):
            figure = Figure(figsize=(width_inches, height_inches))
            bottom_margin = _BOTTOM_MARGIN_INCHES / height_inches
            axes_width = _AXES_RIGHT_FRACTION - left_margin
            axes_height = 1 - _TOTAL_VERTICAL_MARGIN_INCHES / height_inches
            axes = figure.add_axes((left_margin, bottom_margin, axes_width, axes_height))
            axes.set(xlabel=xlabel, ylabel=ylabel)
            title_y = 1 - _TITLE_OFFSET_INCHES / height_inches
            figure.text(0.02, title_y, title, weight="bold", size=9.5)
            if self.synthetic:
                figure.text(0.01, 0.01, "SYNTHETIC", color=RED, size=7)
            yield axes
            figure.savefig(svg_buffer, format="svg", metadata={"Date": None, "Creator": None})
        self.sections.setdefault(section, {})[name] = SvgFigure(title, svg_buffer.getvalue())
