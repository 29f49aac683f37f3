"""Fitted weights."""
