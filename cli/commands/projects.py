"""Listing, merging and splitting projects."""

import typer

app = typer.Typer()
