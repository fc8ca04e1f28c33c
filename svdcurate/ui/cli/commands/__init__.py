"""One module per command. Each has a Typer `app`, and imports its heavy dependencies lazily."""
