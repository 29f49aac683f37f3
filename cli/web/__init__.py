"""The web page of ``evlog ui``: a thin face on ``cli.app``, for this machine's user alone."""
