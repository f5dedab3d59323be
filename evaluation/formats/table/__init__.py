"""The label table, one row per label, apart from the kind of file that holds it."""
