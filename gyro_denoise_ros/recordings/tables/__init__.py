"""Logs as recordings: `layouts` and `phones` say where the columns are; `convert` reads them."""
