"""The ``rollups`` view: daily, weekly and monthly notes."""
