"""The `maskwright` command. Each subcommand imports its heavy parts only when it runs."""

import typer

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def main() -> None:
    """Structured LLM output as a managed service."""
