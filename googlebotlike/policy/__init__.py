"""Decisions as functions of state, event and time, with no I/O and no clock of their own."""
