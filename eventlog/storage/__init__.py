"""All that touches LMDB: generations, the spool, erasing, checking and salvage."""
