"""`roger uninstall`: takes our entries out of each harness's settings."""

from roger_ops.install import git_hook, harness_names, report
from roger_ops.install.harnesses import HARNESSES
from roger_wilco.commands.arguments import Parser


def build_parser() -> Parser:
    parser = Parser("uninstall", "Take out of each harness's settings what `roger install` put in. Mail stays.")
    parser.add_argument("names", nargs="*", metavar="HARNESS", help=f"{', '.join(HARNESSES)}, git. The default is all.")
    parser.add_argument("--dry-run", action="store_true", help="Show the changes, and make none.")
    parser.add_argument("--json", action="store_true", help="Print JSON, errors too.")
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_intermixed_args(argv)
    harnesses, others = harness_names.parse(args.names)
    outcomes = [
        report.execute(harness, None, dry_run=args.dry_run)
        for harness in (harnesses if args.names else HARNESSES.values())
    ]
    if harness_names.has_git(args.names) or (not args.names and git_hook.is_installed()):
        outcomes.append(git_hook.execute(None, dry_run=args.dry_run))
    notes = [f"Nothing was installed for {name}. If you added the server `roger` there, remove it." for name in others]
    result = {"dryRun": args.dry_run, "harnesses": outcomes, "notes": notes}
    return report.show(result, as_json=args.json, done="uninstalled", unchanged="not installed")
