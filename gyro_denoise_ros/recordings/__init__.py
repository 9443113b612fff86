"""Bags, tables, exports and the simulator."""
