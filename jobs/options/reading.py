"""From the options that commands share to how documents are read."""

from argparse import Namespace

from lexray.containers import Columns
from lexray.loading import Reading
from lexray.sandbox import Limits
from lexray.tables import column_key


def reading_options(args: Namespace) -> Reading:
    """Column names are made plain, so that another spelling is not another setting."""
    keep = {column_key(n) for names in getattr(args, "keep_columns", ()) for n in names.split(",")}
    id_column = getattr(args, "id_column", None)
    columns = Columns(
        column_key(args.text_column),
        column_key(id_column) if id_column else None,
        tuple(sorted(keep - {""})),
    )
    limits = Limits(args.timeout, args.max_memory * 2**20)
    return Reading(getattr(args, "split", "auto"), columns, limits)
