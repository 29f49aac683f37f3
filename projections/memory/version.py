"""The version of the rules. It stands alone, since a hook checks it before it loads a memory."""

RULES_VERSION = 8  # Raise it whenever a rule's results change. Every view is then rebuilt.
