"""A drape test's report: readings by lot, specimen and side, their means, and a verdict against a lot."""

from muslin.errors import require_extra

require_extra("lab", "scipy")

from muslin.drape.report.readings import Measured, Reading
from muslin.drape.report.report import Report, report

__all__ = ["Measured", "Reading", "Report", "report"]
