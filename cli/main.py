"""The commands. Each calls the Python function of the same name, and prints what it returns."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import topscv_sim as ts
from topscv_sim.cli import calibration, comparing, fitting, planning, replay
from topscv_sim.cli.options import AsJson
from topscv_sim.cli.output import print_json, print_table, say
from topscv_sim.cli.streams import guarded_error, guarded_output
from topscv_sim.common.checks import printable

BAD_INPUT = 2

app = typer.Typer(
    help="An independent simulator of TopsCV streams on a GCU: real pixels, modelled time.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(asked: bool) -> None:
    if asked:
        print(ts.__version__)
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version)
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    images: Annotated[
        list[Path] | None,
        typer.Argument(help="JPEG or PNG files, or folders of them. Samples if there are none."),
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder to write into.")] = Path("out"),
    device: Annotated[str, typer.Option(help="A shipped profile's name, or a file.")] = "gcu3",
    as_json: AsJson = False,
) -> None:
    """Run images through the engines; write the results and a timeline."""
    result = ts.demo(images or (), out, device=device)
    if as_json:
        print_json(result)
        return
    print_table(
        ["image", "size", "decoded on", "contours"],
        (
            (row["file"], f"{row['width']}x{row['height']}", row["decoder"], row["contours"])
            for row in result["images"]
        ),
    )
    say()
    print_table(
        ["engine", "units", "packets", "busy ms", "utilization"],
        (
            (
                name,
                row["units"],
                row["packets"],
                f"{row['busy_ns'] / 1e6:.3f}",
                f"{row['utilization']:.1%}",
            )
            for name, row in result["engines"].items()
            if row["busy_ns"]
        ),
    )
    standings = result["tasks_by_standing"]
    say(
        f"\n{result['span_ns'] / 1e6:.3f} ms simulated on {result['device']}. "
        f"{standings.get('assumed', 0)} of {sum(standings.values())} tasks rest on assumed costs; "
        "`topscv-sim devices` lists them."
    )
    say(f"Pictures and tables are in {out}. Open {out / 'timeline.png'},")
    say(f"or load {out / 'trace.json'} in Perfetto.")


for command in (
    planning.init,
    planning.run,
    planning.capacity,
    planning.sweep,
    comparing.compare,
    calibration.calibrate,
    calibration.measure,
    fitting.fit,
    replay.replay,
):
    app.command()(command)


@app.command()
def devices(
    profiles: Annotated[
        list[str] | None, typer.Argument(help="Names or files. All shipped ones if there are none.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show device profiles, and where each figure came from."""
    figures = ts.devices(*profiles or ())
    if as_json:
        print_json({"figures": figures.to_dict("records")})
        return
    for name, rows in figures.groupby("device", sort=False):
        counts = ", ".join(f"{n} {mark}" for mark, n in rows["standing"].value_counts().items())
        say(f"{name!s}: {len(rows)} figures; {counts}\n")
        shown = rows.drop(columns="device")
        print_table(list(shown.columns), shown.itertuples(index=False))
        say()


@app.command()
def ops(
    profile: Annotated[
        str | None, typer.Argument(help="A name or a file. TopsCV's own rules if there is none.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show which engine runs which op."""
    table = ts.ops(profile)
    if as_json:
        rows = table.to_dict("index").items()
        print_json({"ops": {op: {k: cell for k, cell in row.items() if cell} for op, row in rows}})
        return
    print_table(["op", *table.columns], table.itertuples())
    say("\nA call goes to the default engine if that can take it, else to the fallback.")
    if profile is None:
        say("backend= picks any that the device has, with a cost: see topscv-sim ops PROFILE.")
    else:
        say("backend= picks any that is listed.")


def main() -> None:
    with guarded_error():
        try:
            with guarded_output():
                app(prog_name="topscv-sim")
        except ts.Error as error:
            print(f"error: {printable(error)}", file=sys.stderr)
            sys.exit(BAD_INPUT)
