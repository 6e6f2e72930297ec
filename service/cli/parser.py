"""The list of commands. A command's module is imported only when it is called."""

from importlib import import_module

import click

COMMANDS = {
    "serve": ("admin:serve", "Run the server."),
    "train": ("rows:train", "Train the next version of a model."),
    "predict": ("rows:predict", "Label rows."),
    "explain": ("rows:explain", "Give each column's share of each row's score."),
    "evaluate": ("rows:evaluate", "Measure a version on labelled rows."),
    "cross-validate": ("rows:cross_validate", "Measure a training on folds, saving nothing."),
    "compare": ("rows:compare", "Compare two versions on the same rows."),
    "drift": ("monitoring:drift", "Compare rows with a version's training rows."),
    "feedback": ("monitoring:feedback", "Give recorded decisions their labels."),
    "monitor": ("monitoring:monitor", "Show each version's traffic, drift and metrics in use."),
    "decisions": ("monitoring:decisions", "List the decisions that were recorded for an id."),
    "models": ("models:show", "List the models, or one model's versions."),
    "history": ("models:history", "List the changes to a model, newest first."),
    "adjust": ("models:adjust", "Make the next version by another threshold or other costs."),
    "promote": ("models:promote", "Make a version live, or roll back to it."),
    "export": ("models:export", "Write a version as a .joblib, .sql or .onnx file."),
    "import": ("models:import_", "Store a .joblib file as the next version."),
    "backup": ("admin:backup", "Write the whole store to one file."),
    "restore": ("admin:restore", "Fill a store from a backup."),
    "copy-store": ("admin:copy_store", "Copy one store into another."),
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, _, rest = super().resolve_command(ctx, args)
        place, summary = COMMANDS[name or ""]
        module, attribute = place.split(":")
        command = getattr(import_module(f"service.cli.{module}"), attribute)
        command.help = f"{summary}\n\n{command.callback.__doc__ or ''}"
        return name, command, rest


@click.group(
    cls=_LazyGroup,
    commands=[click.Command(name, help=summary) for name, (_, summary) in COMMANDS.items()],
    epilog="Start with: perceptron train FILE --target COLUMN",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="perceptron-service", message="%(version)s")
def perceptron() -> None:
    """From a table to a live classifier."""
