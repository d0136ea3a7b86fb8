"""`sources fix`."""

import typer

app = typer.Typer()
