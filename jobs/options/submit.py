"""The options of `lexray submit`."""

import argparse
from typing import Any


def add_submit(commands: Any) -> None:
    summary = "Run any other command as a job on a Ray cluster."
    submit = commands.add_parser(
        "submit",
        help=summary,
        description=summary,
        usage="lexray submit --address URL [--detach] -- COMMAND...\n"
        "       lexray submit --address URL --follow JOB | --stop JOB | --list",
        epilog="The token is in RAY_AUTH_TOKEN, RAY_AUTH_TOKEN_PATH or ~/.ray/auth_token.\n\n"
        "example:\n  lexray submit --address http://127.0.0.1:8265 -- "
        "label s3://my-bucket/judgments --out s3://my-bucket/lexray/labelled",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    submit.set_defaults(run="jobs.submit:run", s3_endpoint=None)
    submit.add_argument("--address", metavar="URL", required=True, help="the cluster's dashboard")
    action = submit.add_mutually_exclusive_group()
    action.add_argument("--detach", action="store_true", help="print the job's id once it starts")
    action.add_argument("--follow", metavar="JOB", help="show a job's output until it ends")
    action.add_argument("--stop", metavar="JOB", help="stop a job; the same command resumes it")
    action.add_argument("--list", action="store_true", help="show the cluster's jobs")
    submit.add_argument("--json", action="store_true", help="print --detach or --list as JSON")
    submit.add_argument("--verbose", action="store_true", help="show Ray's lines about the job")
    submit.add_argument(
        "command", nargs=argparse.REMAINDER, metavar="COMMAND", help="as you would give it here"
    )
