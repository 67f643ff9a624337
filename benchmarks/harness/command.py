"""A benchmark is a function. Its arguments are its options, and its docstring is its help.

It prints tables, and returns its targets, if it has any. One that takes `work` is given the work folder.
"""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks.harness.report import Targets, hardware, table

Benchmark = Callable[..., Targets | None]


def quick(**tiny: Any) -> Callable[[Benchmark], Benchmark]:
    """The values that `--quick` puts in place of a benchmark's defaults."""

    def mark(benchmark: Benchmark) -> Benchmark:
        benchmark.quick = tiny
        return benchmark

    return mark


def command_line(groups: dict[str, dict[str, Benchmark]]) -> typer.Typer:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode="markdown")
    for group, benchmarks in groups.items():
        commands = typer.Typer(no_args_is_help=True)
        for name, benchmark in benchmarks.items():
            commands.command(name, help=inspect.getdoc(benchmark))(_command(benchmark))
        app.add_typer(commands, name=group)

    @app.callback(invoke_without_command=True)
    def listing(context: typer.Context) -> None:
        """The commands behind the manual's figures. Without a command, list them all."""
        if not context.invoked_subcommand:
            rows = [
                (f"{group} {name}", benchmark.__doc__.splitlines()[0])
                for group, benchmarks in groups.items()
                for name, benchmark in benchmarks.items()
            ]
            table(["python -m benchmarks", "Measures"], rows)

    return app


def _command(benchmark: Benchmark) -> Callable[..., None]:
    own = inspect.signature(benchmark).parameters

    def run(
        *,
        context: typer.Context,
        quick: Annotated[bool, typer.Option("--quick", help="Tiny inputs, to see that it runs.")] = False,
        work: Annotated[
            Path, typer.Option(help="Keeps data and models. Empty it to measure changed code.")
        ] = Path("build/benchmarks"),
        **options: Any,
    ) -> None:
        if quick:
            given = {name for name in options if context.get_parameter_source(name).name != "DEFAULT"}
            options |= {name: value for name, value in benchmark.quick.items() if name not in given}
        if "work" in own:
            options["work"] = (work / "quick" if quick else work).absolute()
            options["work"].mkdir(parents=True, exist_ok=True)
        print(hardware(), flush=True)
        targets = benchmark(**options)
        if targets and not quick:
            table(["Target", "Met"], [(target, "yes" if met else "NO") for target, met in targets.items()])
            raise typer.Exit(int(not all(targets.values())))

    *shared, _ = inspect.signature(run).parameters.values()
    run.__signature__ = inspect.Signature([*(own[name] for name in own if name != "work"), *shared])
    return run
