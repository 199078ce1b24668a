"""The `msc` command. Its subcommands import the compiler and NumPy only when they run, so that help comes at once."""

import click
from click.shell_completion import get_completion_class

import msc
from msc.cli import building, inspecting, running


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(msc.__version__, prog_name="msc")
def main() -> None:
    """Compiles ordinary Python and NumPy, ahead of time, into a self-contained native library.

    Exit status: 0 done, 1 a fault in the model, 2 wrong usage, 3 a fault in msc.
    """


@main.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Prints the script that completes msc's commands in SHELL.

    For bash, add to ~/.bashrc: eval "$(msc completion bash)"
    """
    script = get_completion_class(shell)
    assert script is not None, "click has these three"
    click.echo(script(main, {}, "msc", "_MSC_COMPLETE").source())


def run_process() -> None:
    """The program `msc`."""
    from msc.cli.starting import prepare_process

    prepare_process()
    main()


main.add_command(building.build)
main.add_command(building.check)
main.add_command(building.dump_ir)
main.add_command(running.run)
main.add_command(running.verify)
main.add_command(running.bench)
main.add_command(inspecting.inspect)
