"""Renders the sections of the report as one self-contained HTML page."""

import base64
import math
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from gramsweep.formatting import format_count, format_list
from gramsweep.report import summary, units
from gramsweep.report.plotting import COLOURS
from gramsweep.report.results import LOW_COVERAGE, SweepResults
from gramsweep.report.runs import format_value
from gramsweep.report.section import Section


def render_page(results: SweepResults, sections: Sequence[Section]) -> str:
    environment = Environment(
        loader=PackageLoader("gramsweep.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.tests["nan"] = math.isnan
    environment.filters |= {
        function.__name__: function
        for function in (
            *(units.format_score, units.format_percent, units.format_duration, units.get_scale),
            *(format_count, format_list, format_value, summary.describe_sample_size, encode_data_url),
        )
    }
    environment.globals |= {"results": results, "colours": COLOURS, "low_coverage": LOW_COVERAGE}
    bodies = [
        environment.get_template(f"{section.name}.html").render(charts=section.charts, **section.context)
        for section in sections
    ]
    return environment.get_template("page.html").render(
        sections=list(zip(sections, bodies, strict=True)),
        headline=summary.write_headline(results),
        findings=summary.list_findings(results),
    )


def encode_data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
