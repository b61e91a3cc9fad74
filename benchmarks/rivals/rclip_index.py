"""Indexes a folder as `rclip` does, without the search that its command would add."""

import sys

from rclip.main import init_rclip
from rclip.utils.helpers import init_arg_parser

batch = init_arg_parser().get_default("indexing_batch_size")
_, _, database = init_rclip(working_directory=sys.argv[1], indexing_batch_size=batch)
database.close()
