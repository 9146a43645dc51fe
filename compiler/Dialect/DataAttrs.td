// Where data comes from.
