"""Trains SpeedNet on recordings and simulation, through the same front end that runs it."""
