"""The `taskworld` command. It imports late, because the hook runs at every start of a coding agent."""

import sys
from typing import TYPE_CHECKING, Annotated

if TYPE_CHECKING:
    import typer


def main() -> None:
    if sys.argv[1:2] == ["hook"]:
        from gateway.doors.cli.hook import main as hook

        return hook()

    from gateway.doors.cli.main import run

    return run(command_line())


def command_line() -> "typer.Typer":
    """The command-line door, and `serve`, which needs the app."""
    import typer

    from gateway.doors.cli.main import app

    @app.command(rich_help_panel="Run", epilog="Example: taskworld serve --port 9000")
    def serve(
        host: Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")] = None,
        port: Annotated[
            int | None, typer.Option(min=0, max=65535, help="0 takes a free one.", show_default="8765")
        ] = None,
        workers: Annotated[int, typer.Option(min=1, help="Processes that share the port.")] = 1,
    ) -> None:
        """Run the gateway."""
        from gateway import serving

        serving.serve(host, port, workers)

    return app


if __name__ == "__main__":
    main()
