"""Drives the real program against the real servers of deploy/stack."""
