"""The HTML report: signals gathered during a run, figures drawn from them, and the page."""
