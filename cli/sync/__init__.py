"""Exchanging records through git: with the user's other machines, and with a team."""
