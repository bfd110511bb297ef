"""Atomic writes, compression and downloads."""
