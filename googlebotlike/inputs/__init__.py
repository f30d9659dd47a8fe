"""Readers for the files that users and sites hand us."""
