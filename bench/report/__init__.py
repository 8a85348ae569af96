"""Tables and figures from results. One table model is rendered as Markdown and as LaTeX."""

from bench.report.document import write_report
from bench.report.record import beside_record
from bench.report.terminal import format_scores, format_timings

__all__ = ["beside_record", "format_scores", "format_timings", "write_report"]
